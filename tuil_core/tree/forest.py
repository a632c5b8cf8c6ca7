"""Trees as plain arrays, so that one call routes many observations through one tree or through many."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array
from tuil_core.tree.nodes import Leaf, Node, node_depths, subtree_ends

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
            total: Any = 0.0
            for term, features in enumerate(self.features):
                indices = features.take(nodes) * count if offsets is None else offsets[term].take(nodes)
                indices += rows
                values = flat.take(indices)
                total = total + values * self.weights[term].take(nodes) if self.weighted else values
            nodes = self.children.take(nodes + nodes + (total > self.thresholds.take(nodes)))
        if self.depth <= _CHECK_EVERY:
            return nodes
        reached[rows] = nodes
        return reached

    def act(self, observations: Array, nodes: Array) -> Array:
        return self.actions.take(self.leaves(observations, nodes), axis=0)

    def act_first(self, observations: Array) -> Array:
        """The first tree's actions. A small tree makes all its tests at once and looks the outcome up."""
        if self._outcomes is None:
            return self.act(observations, np.zeros(len(observations), dtype=np.intp))
        features, thresholds, bits, actions = self._outcomes
        return np.asarray(actions.take(bits.dot(observations.T.take(features, axis=0) > thresholds), axis=0))

    @cached_property
    def _outcomes(self) -> tuple[Array, Array, Array, Array] | None:
        if self.weighted or not 0 < len(self.tests) <= 8:
            return None
        bits = (1 << np.arange(len(self.tests))).astype(np.uint8)
        bit_of = np.zeros(len(self.thresholds), dtype=np.uint8)
        bit_of[self.tests] = bits
        codes = np.arange(2 ** len(self.tests))
        nodes = np.zeros_like(codes)
        for _ in range(self.depth):
            nodes = self.children[2 * nodes + (codes & bit_of[nodes] > 0)]
        return self.features[0, self.tests], self.thresholds[self.tests, None], bits, self.actions[nodes]
