"""Takes out of a tree whatever its return does not need: branches, terms and digits."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.seeds import training_seeds
from tuil_core.base.statistics import HARDLY_WORSE, paired_z
from tuil_core.search.evaluator import Evaluator
from tuil_core.tree import Leaf, Node, Test, Tree, float32, float32_below

_TOLERANCES = (0.0, 0.001, 0.004, 0.015, 0.06, 0.25)  # shares of the states that may get another action
_PRUNINGS_RACED = 8
_MOST_SINGLED_OUT, _LARGEST_CUT = 16, 63


def plain(tree: Tree, states: Array) -> Tree:
    """The same boundaries, with each sum scaled so that its strongest feature has the weight 1."""
    spread = states.std(axis=0)
    for index in reversed([index for index, test in tree.tests() if test.feature is None]):
        test, (true, false) = tree.nodes[index], map(tree.subtree, tree.children(index))
        assert isinstance(test, Test)
        terms = sorted(test.terms, key=lambda term: -abs(term[1] * spread[term[0]]))
        lead = terms[0][1]
        scaled = Test(tuple((f, float32(weight / lead)) for f, weight in terms), float32(test.threshold / lead))
        tree = tree.with_subtree(index, (scaled, *true, *false) if lead > 0 else (scaled, *false, *true))
    return tree.simplified()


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
        tree = first_good([_shortened(tree, group, states, tolerance) for tolerance in reversed(_TOLERANCES)])
    return plain(tree, states)


def _changed(tree: Tree, states: Array, taken: Array) -> float:
    """The share of the states that get another action. A continuous one counts by how far it moves."""
    return float(tree.schema.actions.differences(tree.act(states), taken).mean())


def _shortened(tree: Tree, indices: list[int], states: Array, tolerance: float) -> Tree:
    leaves = tree.apply(states)
    for index in indices:
        here = states[tree.passes(index, leaves)]
        if not len(here):
            continue
        part = Tree(tree.schema, tree.subtree(index))
        taken, node = part.act(here), part.nodes[0]
        with suppress(StopIteration):
            while True:
                simpler = _simpler_leaves(node, tree) if isinstance(node, Leaf) else _simpler_tests(node, here)
                node = next(new for new in simpler if _changed(part.with_node(0, new), here, taken) <= tolerance)
        tree = tree.with_node(index, node)
    return tree


def _roundings(value: float) -> Iterator[float]:
    """Shorter numbers near this one, shortest first, ending before one as long as itself."""
    if value:
        yield 0.0
    for digits in range(1, 6 if value else 0):
        unit = 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits)
        near = sorted({math.floor(value / unit) * unit, math.ceil(value / unit) * unit}, key=lambda x: abs(x - value))
        if float32(near[0]) == value:
            return
        yield from map(float32, near)


def _simpler_leaves(leaf: Leaf, tree: Tree) -> Iterator[Node]:
    actions, values = tree.schema.actions, np.ravel(leaf.action).tolist()
    for index, value in enumerate(values):
        legal = (short for short in _roundings(value) if actions.low[index] <= short <= actions.high[index])
        yield from (Leaf((*values[:index], short, *values[index + 1 :])) for short in legal)


def _simpler_tests(test: Test, here: Array) -> Iterator[Node]:
    """Weights go first, weakest first, each with the threshold moved to make up for it. Then the threshold."""
    distances = np.abs(test.total(here) - test.threshold)
    pivot = here[distances <= np.quantile(distances, 0.2)].mean(axis=0, dtype=np.float64)
    for index in range(len(test.terms) - 1, 0, -1):
        feature, weight = test.terms[index]
        for short in _roundings(weight):
            terms = (*test.terms[:index], *([(feature, short)] if short else ()), *test.terms[index + 1 :])
            yield Test(terms, float32_below(test.threshold + (short - weight) * pivot[feature]))
    yield from (Test(test.terms, short) for short in _roundings(test.threshold))
