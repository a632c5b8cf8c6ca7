"""A tree's nodes, listed in preorder: a test, then its true subtree, then its false subtree.

One comparison rule holds everywhere. Inputs, weights and thresholds are float32 values, the products
are summed left to right in float64, and a sum at or below the threshold is true.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from tuil_core.base.arrays import Array

Action = int | tuple[float, ...]
Terms = tuple[tuple[int, float], ...]


def float32(value: float) -> float:
    """The nearest float32 value."""
    return float(np.float32(value))


def float32_below(value: float) -> float:
    """The largest float32 value that is not above `value`. It splits float32 inputs exactly as `value` does."""
    nearest = np.float32(value)
    return float(nearest if float(nearest) <= value else np.nextafter(nearest, np.float32(-np.inf)))


class Test(NamedTuple):
    """`sum(weight * feature) <= threshold`, over `terms` of (feature index, weight)."""

    terms: Terms
    threshold: float

    @classmethod
    def on(cls, feature: int, threshold: float) -> Self:
        return cls(((feature, 1.0),), threshold)

    @property
    def feature(self) -> int | None:
        """The feature of a plain `feature <= threshold` test, or None for a weighted sum."""
        return self.terms[0][0] if len(self.terms) == 1 and self.terms[0][1] == 1 else None

    def total(self, observations: Array) -> Array:
        """The left-hand side, in float64, for one observation or a batch."""
        total: Any = 0.0
        for feature, weight in self.terms:
            total = total + observations[..., feature] * np.float64(weight)
        return np.asarray(total)

    def holds(self, observations: Array) -> Array:
        return self.total(observations) <= self.threshold


Test.__test__ = False  # type: ignore[attr-defined]  # not for pytest to collect


class Leaf(NamedTuple):
    action: Action

    @classmethod
    def of(cls, action: Any) -> Self:
        """A leaf for one row of a batch of actions."""
        return cls(tuple(np.asarray(action, dtype=np.float32).tolist()) if np.ndim(action) else int(action))


Node = Test | Leaf
Nodes = tuple[Node, ...]


def count_terms(nodes: Sequence[Node]) -> int:
    """Each use of a feature."""
    return sum(len(node.terms) for node in nodes if isinstance(node, Test))


def subtree_ends(nodes: Sequence[Node]) -> list[int]:
    """For each node, the index just past its subtree. A test's children are `i + 1` and `ends[i + 1]`."""
    ends = [0] * len(nodes)
    for index in range(len(nodes) - 1, -1, -1):
        ends[index] = index + 1 if isinstance(nodes[index], Leaf) else ends[ends[index + 1]]
    return ends


def node_depths(nodes: Sequence[Node]) -> list[int]:
    depths, waiting = [], [0]
    for node in nodes:
        depth = waiting.pop()
        depths.append(depth)
        if isinstance(node, Test):
            waiting += (depth + 1, depth + 1)
    return depths
