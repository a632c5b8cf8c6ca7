"""Lossless simplification: the result takes the same action on every input."""

from collections.abc import Sequence

from tuil_core.tree.nodes import Leaf, Node, Nodes, Test, subtree_ends
from tuil_core.tree.region import Region, branches, side

_LARGEST_COMPARED = 31  # nodes in a subtree that may stand in for its sibling


def simplify(nodes: Sequence[Node]) -> Nodes:
    """Drop each test that its ancestors decide, or whose one branch already acts as the other would."""
    result = _restrict(nodes, {})
    while len(smaller := _merge(result)) < len(result):
        result = smaller
    return result


def _restrict(nodes: Sequence[Node], within: Region) -> Nodes:
    """The tree as it acts within a region."""
    ends, kept, waiting = subtree_ends(nodes), list[Node](), [(0, within)]
    while waiting:
        index, region = waiting.pop()
        outcomes = branches(region, node) if isinstance(node := nodes[index], Test) else []
        if len(outcomes) != 1:
            kept.append(node)
        waiting += [(index + 1 if holds else ends[index + 1], part) for holds, part in outcomes]
    return tuple(kept)


def _merge(nodes: Nodes) -> Nodes:
    subtrees: list[Nodes] = []
    for node in reversed(nodes):
        subtrees.append((node,) if isinstance(node, Leaf) else _join(node, subtrees.pop(), subtrees.pop()))
    return subtrees[0]


def _join(test: Test, true: Nodes, false: Nodes) -> Nodes:
    if true == false:
        return true
    for keep, drop, holds in ((false, true, True), (true, false, False)):
        comparable = len(drop) < len(keep) <= _LARGEST_COMPARED and any(node[0] == test.terms for node in keep)
        if comparable and _restrict(keep, side(test, holds)) == drop:
            return keep
    return (test, *true, *false)
