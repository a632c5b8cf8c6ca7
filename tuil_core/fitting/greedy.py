"""CART's split, one at a time. A small tree takes less time this way than importing scikit-learn does."""

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.fitting.cart import Cart
from tuil_core.fitting.tao import threshold_after
from tuil_core.tree import Leaf, Test, Tree


def best_stump(data: Dataset, cart: Cart) -> tuple[float, Tree]:
    """The test that lowers impurity most, with a leaf on each side, and by how much. A lone leaf if none does."""
    schema, best = cart.schema, (0.0, Test((), 0))
    if schema.actions.continuous:
        weights, sums = data.weights, (data.weights[:, None] * data.labels / schema.actions.span).T
    else:
        sums = (data.weights[:, None] - data.with_costs(schema.actions).costs).T
        weights = sums.sum(axis=0)
    rows, entropy = np.vstack([sums, weights]), cart.criterion == "entropy" and not schema.actions.continuous
    whole = rows.sum(axis=1, keepdims=True)
    for feature, column in enumerate(data.observations.T):
        values = column[order := column.argsort()]
        if len(cuts := np.flatnonzero(values[:-1] < values[1:])):
            below = rows.take(order, axis=1).cumsum(axis=1)[:, cuts]
            gains = _purity(below, entropy) + _purity(whole - below, entropy) - _purity(whole, entropy)
            if gains.max() > best[0] + 1e-12 * whole[-1, 0]:
                threshold = threshold_after(values, cuts[gains.argmax()], schema.features[feature].integer)
                best = gains.max(), Test.on(feature, threshold)
    gain, test = best
    if not gain:
        return 0.0, cart.of_size(1).fit(data)
    sides = data.take(holds := test.holds(data.observations)), data.take(~holds)
    return gain, Tree(schema, (test, *(Leaf.of(side.best_action(schema.actions)) for side in sides)))


def _purity(sums: Array, entropy: bool) -> Array:
    """Of each column, which holds the sums for each action and then the total weight."""
    means = sums[:-1] / sums[-1].clip(1e-300)
    return np.asarray((sums[:-1] * (np.log(means.clip(1e-300)) if entropy else means)).sum(axis=0))


def with_its_best_split(tree: Tree, data: Dataset, cart: Cart) -> Tree:
    """The tree with the leaf split that gains most, within the limit on depth."""
    leaves, best = tree.apply(data.observations), (0.0, tree)
    for leaf in np.unique(leaves).tolist():
        if tree.depths[leaf] < cart.family.deepest:
            gain, stump = best_stump(data.take(leaves == leaf), cart)
            best = (gain, tree.with_subtree(leaf, stump.nodes)) if gain > best[0] else best
    return best[1]
