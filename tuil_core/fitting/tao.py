"""Tree alternating optimisation (Carreira-Perpiñán and Tavallali, 2018).

CART chooses each test before it knows what will stand below it. Here each node in turn is refitted
with the rest of the tree fixed, so the loss of the whole tree never rises.
"""

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.schema import Schema
from tuil_core.fitting.sums import separating_sums
from tuil_core.tree import Leaf, Node, Terms, Test, Tree, TreeFamily, float32_below

_TERM_PRICE = 0.002  # a further term in a test must save this share of the gain that can be had there


def total_loss(tree: Tree, data: Dataset) -> float:
    return float(data.losses(tree.act(data.observations), tree.schema.actions).sum())


def priced_loss(tree: Tree, data: Dataset, family: TreeFamily) -> float:
    return total_loss(tree, data) + family.price * family.reading_cost(tree.nodes)


def refine(tree: Tree, data: Dataset, family: TreeFamily, passes: int = 6) -> Tree:
    """The same shape, with the tests and leaves that cost least on `data`."""
    loss = priced_loss(tree, data, family)
    for _ in range(passes):
        tree, before = _sweep(tree, data, family), loss
        loss = priced_loss(tree, data, family)
        if loss >= 0.995 * before:
            break
    return tree


def _sweep(tree: Tree, data: Dataset, family: TreeFamily) -> Tree:
    schema, nodes, ends = tree.schema, list(tree.nodes), tree.ends
    waiting = [(0, data)]
    while waiting:
        index, here = waiting.pop()
        node = nodes[index]
        if not len(here):
            continue
        if isinstance(node, Leaf):
            nodes[index] = Leaf.of(here.best_action(schema.actions))
            continue
        children = tree.children(index)
        true, false = (_losses(nodes[child : ends[child]], schema, here) for child in children)
        nodes[index] = test = _best_test(node, here.observations, false - true, family)
        holds = test.holds(here.observations)
        waiting += zip(children, (here.take(holds), here.take(~holds)), strict=True)
    return Tree(schema, tuple(nodes))


def _losses(nodes: list[Node], schema: Schema, data: Dataset) -> Array:
    return data.losses(Tree(schema, tuple(nodes)).act(data.observations), schema.actions)


def _best_test(current: Test, observations: Array, gains: Array, family: TreeFamily) -> Test:
    """The test that collects most gain, where a row's gain is what it saves by going to the true side."""
    caring = gains != 0
    observations, gains = observations[caring], gains[caring]
    if not len(gains) or gains.min() > 0 or gains.max() < 0:
        return current
    price = max(_TERM_PRICE * np.abs(gains).sum(), family.price * family.term_cost)
    directions: list[Terms] = [((index, 1.0),) for index in range(len(family.schema.features))]
    if family.oblique:
        directions += separating_sums(observations, gains, family)
    tests = [current, *(_best_cut(terms, observations, gains, family.schema) for terms in directions)]
    return max(tests, key=lambda test: gains[test.holds(observations)].sum() - price * len(test.terms))


def _best_cut(terms: Terms, observations: Array, gains: Array, schema: Schema) -> Test:
    test = Test(terms, 0.0)
    totals = test.total(observations)
    order = totals.argsort()
    totals, collected = totals[order], gains[order].cumsum()
    collected[:-1][totals[:-1] == totals[1:]] = -np.inf
    whole = test.feature is not None and schema.features[test.feature].integer
    return Test(terms, threshold_after(totals, int(collected.argmax()), whole))


def threshold_after(ascending: Array, index: int, whole: bool) -> float:
    """Halfway to the next value or, for whole numbers, the value itself."""
    return float32_below(ascending[index : index + (1 if whole else 2)].mean(dtype=np.float64))
