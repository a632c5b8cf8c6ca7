"""Lossless simplification: the result takes the same action on every input."""

import math
from collections.abc import Sequence

from tuil_core.tree.nodes import Leaf, Node, Nodes, Terms, Test, subtree_ends

_Ranges = dict[Terms, tuple[float, float]]  # a test's terms -> (above, at most)
_LARGEST_COMPARED = 31  # nodes in a subtree that may stand in for its sibling


def simplify(nodes: Sequence[Node]) -> Nodes:
    """Drop each test that its ancestors decide, or whose one branch already acts as the other would."""
    result = _restrict(nodes, {})
    while len(smaller := _merge(result)) < len(result):
        result = smaller
    return result


def _restrict(nodes: Sequence[Node], known: _Ranges) -> Nodes:
    """The tree as it acts within known ranges."""
    ends = subtree_ends(nodes)
    kept: list[Node] = []
    waiting = [(0, known)]
    while waiting:
        index, ranges = waiting.pop()
        node = nodes[index]
        if isinstance(node, Leaf):
            kept.append(node)
            continue
        low, high = ranges.get(node.terms, (-math.inf, math.inf))
        if high <= node.threshold:
            waiting.append((index + 1, ranges))
        elif low >= node.threshold:
            waiting.append((ends[index + 1], ranges))
        else:
            kept.append(node)
            waiting.append((ends[index + 1], ranges | {node.terms: (node.threshold, high)}))
            waiting.append((index + 1, ranges | {node.terms: (low, node.threshold)}))
    return tuple(kept)


def _merge(nodes: Nodes) -> Nodes:
    subtrees: list[Nodes] = []
    for node in reversed(nodes):
        subtrees.append((node,) if isinstance(node, Leaf) else _join(node, subtrees.pop(), subtrees.pop()))
    return subtrees[0]


def _join(test: Test, true: Nodes, false: Nodes) -> Nodes:
    if true == false:
        return true
    sides = ((false, true, (-math.inf, test.threshold)), (true, false, (test.threshold, math.inf)))
    for keep, drop, dropped_range in sides:
        comparable = len(drop) < len(keep) <= _LARGEST_COMPARED and any(node[0] == test.terms for node in keep)
        if comparable and _restrict(keep, {test.terms: dropped_range}) == drop:
            return keep
    return (test, *true, *false)
