"""Trees as plain arrays, so that one call routes many observations through one tree or through many."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array
from tuil_core.tree.nodes import Leaf, Node, node_depths, subtree_ends

_MOST_LOOKED_UP, _MOST_ROWS_LOOKED_UP = 10, 100_000  # tests, and rows under sums
_CHECK_EVERY = 8  # levels between checks for observations that have reached a leaf


class Forest:
    """Nodes of all the trees, end to end. A leaf is its own child, so extra levels change nothing."""

    def __init__(self, trees: Sequence[Sequence[Node]], actions: ActionSpace) -> None:
        nodes = [node for tree in trees for node in tree]
        ends = subtree_ends(nodes)
        tests = [(index, node) for index, node in enumerate(nodes) if not isinstance(node, Leaf)]
        leaves = [(index, node.action) for index, node in enumerate(nodes) if isinstance(node, Leaf)]
        self.roots = np.cumsum([0, *map(len, trees[:-1])])
        self.depth = max(max(node_depths(tree)) for tree in trees)
        self.weighted = any(test.feature is None for _, test in tests)
        self.tests = np.array([index for index, _ in tests], dtype=np.intp)

        width = max((len(test.terms) for _, test in tests), default=1)
        padding = ((0, 0.0),) * width
        terms = np.array([(test.terms + padding)[:width] for _, test in tests]).reshape(-1, width, 2).T
        self.features = np.zeros((width, len(nodes)), dtype=np.intp)
        self.weights = np.zeros((width, len(nodes)))
        self.features[:, self.tests], self.weights[:, self.tests] = terms
        self.thresholds = np.zeros(len(nodes), dtype=np.float64 if self.weighted else np.float32)
        self.thresholds[self.tests] = [test.threshold for _, test in tests]

        self.children = np.repeat(np.arange(len(nodes)), 2)  # true child at 2i, false child at 2i + 1
        self.children[2 * self.tests] = self.tests + 1
        self.children[2 * self.tests + 1] = np.array(ends)[self.tests + 1]
        values = actions.batch([action for _, action in leaves])
        self.actions = np.zeros((len(nodes), *values.shape[1:]), dtype=values.dtype)
        self.actions[[index for index, _ in leaves]] = values

    def leaves(self, observations: Array, nodes: Array) -> Array:
        """The leaf that each float32 observation reaches from its own starting node."""
        count = len(observations)
        flat, rows = observations.T.ravel(), np.arange(count)
        offsets = self.features * count if len(self.thresholds) < count else None
        reached = nodes
        for level in range(self.depth):
            if level and level % _CHECK_EVERY == 0:
                reached = reached.copy()
                reached[rows] = nodes
                moving = self.children[2 * nodes] != nodes
                nodes, rows = nodes[moving], rows[moving]
            indices = self.features.take(nodes, axis=1) * count if offsets is None else offsets.take(nodes, axis=1)
            indices += rows
            values = flat.take(indices)
            total = _in_order(values * self.weights.take(nodes, axis=1)) if self.weighted else values[0]
            nodes = self.children.take(nodes + nodes + (total > self.thresholds.take(nodes)))
        if self.depth <= _CHECK_EVERY:
            return nodes
        reached[rows] = nodes
        return reached

    def act(self, observations: Array, nodes: Array) -> Array:
        return self.actions.take(self.leaves(observations, nodes), axis=0)

    def act_first(self, observations: Array) -> Array:
        """The first tree's actions. A small tree makes all its tests at once and looks the outcome up."""
        if self._outcomes is None or (self.weighted and len(observations) > _MOST_ROWS_LOOKED_UP):
            return self.act(observations, np.zeros(len(observations), dtype=np.intp))
        features, weights, thresholds, bits, actions = self._outcomes
        values = observations.T.take(features, axis=0)
        totals = _in_order(values * weights) if self.weighted else values[0]
        return np.asarray(actions.take(bits.dot(totals > thresholds), axis=0))

    @cached_property
    def _outcomes(self) -> tuple[Array, Array, Array, Array, Array] | None:
        tests = self.tests
        if not 0 < len(tests) <= _MOST_LOOKED_UP:
            return None
        bits = (1 << np.arange(len(tests))).astype(np.min_scalar_type(2 ** len(tests) - 1))
        bit_of = np.zeros(len(self.thresholds), dtype=bits.dtype)
        bit_of[tests] = bits
        codes = np.arange(2 ** len(tests))
        nodes = np.zeros_like(codes)
        for _ in range(self.depth):
            nodes = self.children[2 * nodes + (codes & bit_of[nodes] > 0)]
        return (
            self.features[:, tests],
            self.weights[:, tests, None],
            self.thresholds[tests, None],
            bits,
            self.actions[nodes],
        )


def _in_order(products: Array) -> Array:
    """Their sum from left to right, which `sum` does not promise. It overwrites the first."""
    total = products[0]
    for product in products[1:]:
        total += product
    return np.asarray(total)
