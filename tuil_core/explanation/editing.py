"""Changes that a person makes to a tree."""

import math

from tuil_core.base.arrays import FLOAT32_MAX, Array
from tuil_core.base.errors import InputError
from tuil_core.tree import Leaf, Test, Tree, float32
from tuil_core.tree.stats import NodeStats
from tuil_core.tree.text import number


def with_threshold(tree: Tree, node: int, threshold: float) -> Tree:
    if not abs(threshold) <= FLOAT32_MAX:
        raise InputError(f"{threshold} is not a finite 32-bit number.")
    return tree.with_node(node, _test_at(tree, node)._replace(threshold=float32(threshold)))


def nudged(tree: Tree, node: int, direction: int, scale: Array) -> Tree:
    """A threshold moves by about a twentieth of its sum's spread, or by 1 for whole numbers."""
    test = _test_at(tree, node)
    spread = math.hypot(*(weight * scale[feature] for feature, weight in test.terms))
    whole = test.feature is not None and tree.schema.features[test.feature].integer
    step = 1 if whole else float(number(spread / 20, 1))
    return with_threshold(tree, node, (round(test.threshold / step) + direction) * step)


def pruned(stats: NodeStats, node: int) -> Tree:
    """A branch gives way to the action that most of its training states have."""
    if isinstance(stats.tree.nodes[node], Leaf):
        raise InputError("A leaf cannot be pruned.", "Choose the test above it.")
    return stats.tree.with_node(node, Leaf(stats.action(node)))


def _test_at(tree: Tree, node: int) -> Test:
    if not isinstance(test := tree.nodes[node], Test):
        raise InputError("A leaf has no threshold.")
    return test
