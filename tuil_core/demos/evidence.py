"""Questions about a log's columns that a quick tree on a sample of its rows can settle."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError

_ROWS, _LEAVES = 20_000, 16
_NOTICEABLE = 0.005  # a share of the rows
_EXPLAINED, _UNEXPLAINED = 0.95, 0.8


def _sample(count: int, most: int) -> Array:
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)


def _fit(columns: Sequence[Array], labels: Array) -> tuple[Any, Array]:
    """A tree on the ranks of the values, which no rounding merges, and those ranks."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    ranks = np.column_stack([np.unique(values, return_inverse=True)[1] for values in columns])
    kind = DecisionTreeRegressor if labels.ndim > 1 else DecisionTreeClassifier
    return kind(max_leaf_nodes=_LEAVES, random_state=0).fit(ranks, labels), ranks


def check_precision(names: Sequence[str], columns: Sequence[Array], labels: Array) -> None:
    """Refuse a column in which a tree would separate values that float32 merges.

    For counts and cents, one such pair is enough. Measurements merge by chance, so there it takes many rows.
    """
    rows = _sample(len(labels), _ROWS)
    columns, least = [values[rows] for values in columns], {}
    for index, values in enumerate(columns):
        distinct = np.unique(values)
        merged = len(distinct) - len(np.unique(distinct.astype(np.float32)))
        counted = merged and (np.round(distinct, 4) == distinct).all()
        if merged >= (needed := 1 if counted else max(1, _NOTICEABLE * len(rows))) or merged > len(distinct) / 4:
            least[index] = needed
    if not least:
        return
    model, ranks = _fit(columns, labels[rows])
    for index, threshold in zip(model.tree_.feature, model.tree_.threshold, strict=True):
        if index in least:
            values, below = columns[index], ranks[:, index] <= threshold
            low, high = values[below].max(), values[~below].min()
            if (
                np.float32(low) == np.float32(high)
                and (values.astype(np.float32) == np.float32(low)).sum() >= least[index]
            ):
                message = f"The tree must tell {low} from {high} in the column {names[index]}, and float32 cannot."
                raise InputError(message, "Subtract a round number from the column, or --ignore it.", "demos")


def depends_on(extra: Array, columns: Sequence[Array], labels: Array) -> bool:
    """Whether the actions follow from the columns with this one, and plainly not without it."""
    rows = _sample(len(labels), _ROWS // 5)

    def explained(given: Sequence[Array]) -> float:
        model, ranks = _fit([values[rows] for values in given], labels[rows])
        return float(model.score(ranks, labels[rows]))

    return explained([*columns, extra]) >= _EXPLAINED and explained(columns) <= _UNEXPLAINED
