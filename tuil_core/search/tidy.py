"""Takes out of a tree whatever its return does not need: branches, terms and digits."""

from collections.abc import Iterable, Iterator

from tuil_core.base.arrays import Array
from tuil_core.base.seeds import training_seeds
from tuil_core.base.statistics import HARDLY_WORSE, paired_z
from tuil_core.search.evaluator import Evaluator
from tuil_core.tree import Tree
from tuil_core.tree.digits import plain, shortened

_TOLERANCES = (0.0, 0.001, 0.004, 0.015, 0.06, 0.25)  # shares of the states that may get another action
_PRUNINGS_RACED = 8
_MOST_SINGLED_OUT, _LARGEST_CUT = 16, 63


def prunings(evaluator: Evaluator, tree: Tree, episodes: float) -> Iterator[Tree]:
    """Ever smaller trees: each time, the best way to let a test give way to one of its branches."""
    states = evaluator.survey([tree.nodes], 32)
    while len(tree) > 3:
        cuts = _cuts(tree, states)
        ranked, _ = evaluator.rank([cut.simplified().nodes for cut in cuts[:_PRUNINGS_RACED]], episodes)
        yield (tree := Tree(tree.schema, ranked[0]))


def _cuts(tree: Tree, states: Array) -> list[Tree]:
    """Each way to let a test give way to one of its branches, those that change fewest actions first."""
    taken, pairs = tree.act(states), ((index, child) for index, _ in tree.tests() for child in tree.children(index))
    cuts = (tree.with_subtree(index, tree.subtree(child)) for index, child in pairs)
    return sorted(cuts, key=lambda cut: _changed(cut, states, taken))


def _without_idle_tests(tree: Tree, states: Array) -> Tree:
    taken = tree.act(states)
    while 1 < len(tree) <= _LARGEST_CUT and not _changed(cut := _cuts(tree, states)[0], states, taken):
        tree = cut
    return tree


def shorten(evaluator: Evaluator, tree: Tree, episodes: int) -> Tree:
    """The tree with the fewest terms and the shortest numbers that hardly loses to this one on common episodes."""
    states = evaluator.survey([tree.nodes], 32)
    tree = plain(tree, states)
    seeds = training_seeds(evaluator.rng, episodes)
    original = evaluator.play([tree.nodes], seeds).returns

    def first_good(versions: Iterable[Tree]) -> Tree:
        if evaluator.exhausted or not (tried := [version for version in dict.fromkeys(versions) if version != tree]):
            return tree
        returns = evaluator.play([version.nodes for version in tried], seeds).returns.reshape(len(tried), -1)
        pairs = zip(tried, returns, strict=True)
        return next((version for version, row in pairs if paired_z(row, original) >= -HARDLY_WORSE), tree)

    tree = first_good([_without_idle_tests(tree, states)])
    indices = list(range(len(tree))) if tree.schema.actions.continuous else [index for index, _ in tree.tests()]
    singly = [[index] for index in indices] if evaluator.simulator.batched and len(indices) <= _MOST_SINGLED_OUT else []
    for group in (indices, *singly):
        tree = first_good([shortened(tree, group, states, tolerance) for tolerance in reversed(_TOLERANCES)])
    return plain(tree, states)


def _changed(tree: Tree, states: Array, taken: Array) -> float:
    """The share of the states that get another action. A continuous one counts by how far it moves."""
    return float(tree.schema.actions.differences(tree.act(states), taken).mean())
