"""Makes a tree's numbers easy to read: sums that lead with the weight 1, and as few digits as matter."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.tree.nodes import Leaf, Test, float32, float32_below
from tuil_core.tree.tree import Tree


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


def shortened(tree: Tree, indices: Iterable[int], states: Array, tolerance: float) -> Tree:
    """These nodes with shorter numbers. Each may change the action in `tolerance` of the states that reach it."""
    leaves = tree.apply(states)
    for index in indices:
        if len(here := states[tree.passes(index, leaves)]):
            shorten = _short_leaf if isinstance(tree.nodes[index], Leaf) else _short_test
            tree = tree.with_node(index, shorten(tree, index, here, tolerance))
    return tree


def _short_leaf(tree: Tree, index: int, here: Array, tolerance: float) -> Leaf:
    leaf, actions = tree.nodes[index], tree.schema.actions
    assert isinstance(leaf, Leaf)
    taken = np.array(leaf.action)
    while shorter := next(
        (
            new
            for new in _simpler_leaves(leaf, tree)
            if actions.differences(np.array(new.action), taken).mean() <= tolerance
        ),
        None,
    ):
        leaf = shorter
    return leaf


def _short_test(tree: Tree, index: int, here: Array, tolerance: float) -> Test:
    test, branches = tree.nodes[index], (Tree(tree.schema, tree.subtree(child)) for child in tree.children(index))
    assert isinstance(test, Test)
    stakes = tree.schema.actions.differences(*(branch.act(here) for branch in branches)).mean(axis=1) / len(here)
    held, here = test.holds(here), np.asfortranarray(here)
    while shorter := next(
        (new for new in _simpler_tests(test, here) if stakes @ (new.holds(here) != held) <= tolerance), None
    ):
        test = shorter
    return test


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


def _simpler_leaves(leaf: Leaf, tree: Tree) -> Iterator[Leaf]:
    actions, values = tree.schema.actions, np.ravel(leaf.action).tolist()
    for index, value in enumerate(values):
        legal = (short for short in _roundings(value) if actions.low[index] <= short <= actions.high[index])
        yield from (Leaf((*values[:index], short, *values[index + 1 :])) for short in legal)


def _simpler_tests(test: Test, here: Array) -> Iterator[Test]:
    """Weights go first, weakest first, each with the threshold moved to make up for it. Then the threshold."""
    distances = np.abs(test.total(here) - test.threshold)
    pivot = here[distances <= np.quantile(distances, 0.2)].mean(axis=0, dtype=np.float64)
    for index in range(len(test.terms) - 1, 0, -1):
        feature, weight = test.terms[index]
        for short in _roundings(weight):
            terms = (*test.terms[:index], *([(feature, short)] if short else ()), *test.terms[index + 1 :])
            yield Test(terms, float32_below(test.threshold + (short - weight) * pivot[feature]))
    yield from (Test(test.terms, short) for short in _roundings(test.threshold))
