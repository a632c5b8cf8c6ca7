"""Tree alternating optimisation (Carreira-Perpiñán and Tavallali, 2018).

CART chooses each test before it knows what will stand below it. Here each node in turn is refitted
with the rest of the tree fixed, so the loss of the whole tree never rises.
"""

import warnings

import numpy as np

from tuil_core.base.arrays import Array, scales
from tuil_core.base.dataset import Dataset
from tuil_core.base.schema import Schema
from tuil_core.tree import Leaf, Node, Terms, Test, Tree, TreeFamily, float32, float32_below

_TERM_PRICE = 0.002  # a further term in a test must save this share of the gain that can be had there
_MOST_REGRESSION_ROWS = 5_000


def total_loss(tree: Tree, data: Dataset) -> float:
    return float(data.losses(tree.act(data.observations), tree.schema.actions).sum())


def refine(tree: Tree, data: Dataset, family: TreeFamily, passes: int = 6) -> Tree:
    """The same shape, with the tests and leaves that cost least on `data`."""
    loss = total_loss(tree, data)
    for _ in range(passes):
        tree, before = _sweep(tree, data, family), loss
        loss = total_loss(tree, data)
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
    price = _TERM_PRICE * np.abs(gains).sum()
    directions: list[Terms] = [((index, 1.0),) for index in range(len(family.schema.features))]
    if family.oblique:
        directions += _regression_directions(observations, gains, family.max_terms)
    tests = [current, *(_best_cut(terms, observations, gains, family.schema) for terms in directions)]
    return max(tests, key=lambda test: gains[test.holds(observations)].sum() - price * len(test.terms))


def _best_cut(terms: Terms, observations: Array, gains: Array, schema: Schema) -> Test:
    test = Test(terms, 0.0)
    totals = test.total(observations)
    order = totals.argsort()
    totals, collected = totals[order], gains[order].cumsum()
    collected[:-1][totals[:-1] == totals[1:]] = -np.inf
    index = int(collected.argmax())
    whole = test.feature is not None and schema.features[test.feature].integer
    return Test(terms, float32_below(totals[index] if whole else totals[index : index + 2].mean()))


def _regression_directions(observations: Array, gains: Array, max_terms: int) -> list[Terms]:
    """Weighted sums from logistic regression, refitted as the weakest features are dropped."""
    from sklearn.linear_model import LogisticRegression

    rows = slice(None, None, 1 + len(gains) // _MOST_REGRESSION_ROWS)
    observations, gains = observations[rows].astype(np.float64), gains[rows]
    if gains.min() > 0 or gains.max() < 0:
        return []
    spread, features = scales(observations), np.flatnonzero(np.ptp(observations, axis=0))
    standard = (observations - observations.mean(axis=0)) / spread
    importance = np.abs(gains) / np.abs(gains).mean()
    directions = []
    while len(features) > 1:
        with warnings.catch_warnings(action="ignore"):  # a rough optimum is enough
            model = LogisticRegression(C=10, solver="newton-cholesky", max_iter=15, tol=1e-3)
            slopes = model.fit(standard[:, features], gains < 0, importance).coef_[0]
        strongest = np.argsort(-np.abs(slopes))
        if len(features) <= max_terms and slopes.all():
            weights = slopes / spread[features]
            weights /= abs(weights[strongest[0]])
            directions.append(tuple(zip(features.tolist(), map(float32, weights), strict=True)))
        features = np.sort(features[strongest[: min(max_terms, len(features) * 3 // 4)]])
    return directions
