"""scikit-learn's CART, and the way from its trees to ours."""

import math
import sys
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.schema import Schema
from tuil_core.tree import Leaf, Node, Test, Tree, TreeFamily, float32_below
from tuil_core.tree.tree import MAX_DEPTH, MAX_NODES


@dataclass(frozen=True)
class Cart:
    """Fits single-feature trees within a family's limits, as CART grows them, before any simplification."""

    family: TreeFamily
    criterion: str = "gini"

    @property
    def schema(self) -> Schema:
        return self.family.schema

    def of_size(self, nodes: int) -> Self:
        return replace(self, family=self.family.of_size(nodes))

    def fit(self, data: Dataset, alpha: float = 0.0) -> Tree:
        if self._single_leaf:
            return Tree(self.schema, (Leaf.of(data.best_action(self.schema.actions)),))
        scale = _scale(data.observations)
        with _sklearn().config_context(skip_parameter_validation=True, assume_finite=True):
            model = self._model(alpha, len(data)).fit(*self._inputs(data, scale))
        tree = from_estimator(model, self.schema, scale)
        return Tree(self.schema, tuple(map(self._tidy, tree.nodes)))

    def alphas(self, data: Dataset, most: int) -> list[float]:
        """Up to `most` pruning strengths that each give another tree, spread over the sizes, from none upward."""
        if self._single_leaf:
            return [0.0]
        inputs = self._inputs(data, _scale(data.observations))
        path = np.unique(self._model(0.0, len(data)).cost_complexity_pruning_path(*inputs).ccp_alphas.clip(0))
        inside = np.sqrt(path[:-1] * path[1:])[::-1]  # between two steps, so that rounding cannot decide
        indices = np.geomspace(1, max(1, len(inside)), most).round().astype(int) - 1
        return sorted({0.0, *inside[indices[indices < len(inside)]].tolist()})

    @property
    def _single_leaf(self) -> bool:
        return self.family.deepest == 0 or (self.family.max_nodes or 3) < 3

    def _model(self, alpha: float, rows: int) -> Any:
        most_nodes = self.family.max_nodes or (MAX_NODES if 2 * rows > MAX_NODES else None)
        leaves = most_nodes and (most_nodes + 1) // 2
        depth = min(self.family.deepest, leaves - 1 if leaves else MAX_DEPTH)  # spares splits never kept
        limits = {"max_depth": depth, "max_leaf_nodes": leaves, "ccp_alpha": alpha, "random_state": 0}
        if self.schema.actions.continuous:
            return _sklearn().tree.DecisionTreeRegressor(**limits)
        return _sklearn().tree.DecisionTreeClassifier(criterion=self.criterion, **limits)

    def _inputs(self, data: Dataset, scale: Array) -> tuple[Array, Array, Array]:
        rows = data.normalised().as_votes(self.schema.actions)
        return np.ldexp(rows.observations, scale, order="F"), rows.labels, rows.weights

    def _tidy(self, node: Node) -> Node:
        """A test on whole numbers reads `row ≤ 2`, not `row ≤ 2.5`."""
        if isinstance(node, Test) and self.schema.features[node.terms[0][0]].integer:
            return node._replace(threshold=float(math.floor(node.threshold)))
        return node


@cache
def _sklearn() -> Any:
    """scikit-learn spends half a second on importing pandas, if it can, and its trees never use that."""
    hidden = "pandas" not in sys.modules
    sys.modules.setdefault("pandas", None)  # type: ignore[arg-type]
    try:
        import sklearn.tree
    finally:
        if hidden:
            del sys.modules["pandas"]
    return sklearn


def _scale(observations: Array) -> Array:
    """Powers of two, which lose nothing, that keep small features clear of the 1e-7 that scikit-learn calls equal."""
    return np.asarray(np.maximum(0, 60 - np.frexp(np.abs(np.asfortranarray(observations)).max(axis=0))[1]), np.int32)


def from_estimator(model: Any, schema: Schema, scale: Array | None = None, classes: Array | None = None) -> Tree:
    """A fitted scikit-learn tree whose features were scaled by 2**scale. Its classes, or `classes`, are the actions."""
    fitted = model.tree_
    lefts, rights, features = fitted.children_left.tolist(), fitted.children_right.tolist(), fitted.feature.tolist()
    thresholds, values = fitted.threshold.tolist(), fitted.value
    nodes: list[Node] = []
    waiting = [0]
    while waiting:
        index = waiting.pop()
        if lefts[index] >= 0:
            threshold = math.ldexp(thresholds[index], 0 if scale is None else -int(scale[features[index]]))
            nodes.append(Test.on(features[index], float32_below(threshold)))
            waiting += (rights[index], lefts[index])
        elif schema.actions.continuous:
            nodes.append(Leaf.of(schema.actions.clip(values[index, :, 0])))
        else:
            nodes.append(Leaf.of((model.classes_ if classes is None else classes)[values[index, 0].argmax()]))
    return Tree(schema, tuple(nodes))
