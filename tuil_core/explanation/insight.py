"""What the training states say about a tree: its splits, its features and its regions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.explanation.dependence import tree_dependence
from tuil_core.tree import Test, Tree
from tuil_core.tree.stats import node_stats

_PERTURBED_STATES = 2_000


@dataclass(frozen=True)
class Histogram:
    """`counts` is (bins, actions), with one column for continuous actions. The first `cut` bins make the test true."""

    low: float
    high: float
    counts: Array
    cut: int


class Insight:
    def __init__(self, tree: Tree, data: Dataset) -> None:
        self.tree, self.data = tree, data.normalised() if len(data) else data
        self.stats = node_stats(tree, data.observations, data.labels, self.data.weights)
        self.leaves = tree.apply(data.observations)

    def _totals(self, values: Array) -> Array:
        """Weighted sums over each node's states. A subtree's nodes are consecutive."""
        running = np.cumsum([0, *np.bincount(self.leaves, self.data.weights * values, len(self.tree))])
        return np.asarray(running[self.tree.ends] - running[:-1])

    @cached_property
    def mass(self) -> Array:
        return self._totals(np.ones(len(self.data)))

    @cached_property
    def impurity(self) -> Array:
        """Gini impurity of each node, or the variance of continuous labels."""
        squares = np.square(self.stats.mix).sum(axis=1)
        if self.tree.schema.actions.continuous:
            second = self._totals(np.square(self.data.labels, dtype=np.float64).sum(axis=1))
            return np.asarray(np.maximum(0, second / np.maximum(self.mass, 1e-12) - squares))
        return np.where(squares > 0, 1 - squares, 0)

    @cached_property
    def uncertainty(self) -> Array:
        """Entropy in bits, or the variance of continuous labels."""
        if self.tree.schema.actions.continuous:
            return self.impurity
        return np.asarray(-(self.stats.mix * np.log2(np.where(self.stats.mix > 0, self.stats.mix, 1))).sum(axis=1))

    def gain(self, node: int) -> float:
        """The information gain of a test, or the variance that it removes."""
        children = list(self.tree.children(node))
        after = self.mass[children] @ self.uncertainty[children] / max(self.mass[node], 1e-12)
        return max(0.0, float(self.uncertainty[node] - after))

    def histogram(self, node: int, bins: int) -> Histogram | None:
        """The values that a test meets, by the label's action. The threshold is an edge between two bins."""
        test, actions = self.tree.nodes[node], self.tree.schema.actions
        rows = self.tree.passes(node, self.leaves)
        if not isinstance(test, Test) or not rows.any():
            return None
        values = test.total(self.data.observations[rows])
        low, high = np.quantile(values, [0.005, 0.995]).tolist()
        low, high = min(low, test.threshold), max(high, test.threshold)
        width = (high - low) / max(1, bins - 1) or 1.0
        cut = min(bins - 1, 1 + int((test.threshold - low) / width))
        indices = np.clip(cut - 1 + np.ceil((values - test.threshold) / width), 0, bins - 1).astype(np.intp)
        counts = np.zeros((bins, 1 if actions.continuous else len(actions.names)))
        columns = np.zeros_like(indices) if actions.continuous else actions.index(self.data.labels[rows])
        np.add.at(counts, (indices, columns), 1)
        return Histogram(test.threshold - cut * width, test.threshold + (bins - cut) * width, counts, cut)

    @cached_property
    def importance(self) -> Array:
        """For each feature, the share of states in which the tree's action depends on it."""
        return tree_dependence(self.tree, self.data.thinned(_PERTURBED_STATES).observations)


def region_map(tree: Tree, state: Array, axes: tuple[int, int], across: Array, up: Array) -> Array:
    """The leaf at each (up, across) value of two of `schema.coordinates`, with the others as in `state`."""
    schema = tree.schema
    points = np.tile(schema.to_coordinates(state[None]), (len(up) * len(across), 1))
    points[:, axes[0]], points[:, axes[1]] = np.tile(across, len(up)), np.repeat(up, len(across))
    whole = [feature.integer for feature in schema.coordinates]
    points[:, whole] = np.rint(points[:, whole])
    return tree.apply(schema.from_coordinates(points)).reshape(len(up), len(across))
