"""Questions about a log's columns that a quick tree on a sample of its rows can settle."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError

_ROWS, _LEAVES = 20_000, 32
_NOTICEABLE = 0.005  # a share of the rows
_DECIMALS = 4  # numbers with no more than these are counted, like cents, and not measured
_GAIN, _SEPARATED, _FEWEST = 0.01, 0.85, 6


def _sample(count: int, most: int) -> Array:
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)


def _ranks(columns: Sequence[Array], rows: Array) -> Array:
    """Ranks split as the values do, and no rounding merges them."""
    return np.column_stack([np.unique(values[rows], return_inverse=True)[1] for values in columns])


def _fit(ranks: Array, labels: Array) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    kind = DecisionTreeRegressor if labels.ndim > 1 else DecisionTreeClassifier
    return kind(max_leaf_nodes=_LEAVES, random_state=0).fit(ranks, labels)


def _errors(columns: Sequence[Array], labels: Array, rows: Array) -> Array:
    """The error on each of these rows, of a tree for the other half of them."""
    ranks, labels = _ranks(columns or [np.zeros(len(labels))], rows), labels[rows]
    errors = []
    for fitted, held in permutations((slice(0, None, 2), slice(1, None, 2))):
        predicted = _fit(ranks[fitted], labels[fitted]).predict(ranks[held]).reshape(labels[held].shape)
        errors.append(np.square(predicted - labels[held]).sum(axis=1) if labels.ndim > 1 else predicted != labels[held])
    return np.concatenate(errors).astype(np.float64)


def depends_on(extra: Array, columns: Sequence[Array], labels: Array) -> bool:
    """Whether this column clears up much of what the others leave unexplained in the actions, beyond chance."""
    if len(rows := _sample(len(labels), _ROWS // 4)) < _FEWEST:
        return False
    without = _errors(columns, labels, rows)
    gains = without - _errors([*columns, extra], labels, rows)
    spread = labels[rows].var(axis=0).sum() if labels.ndim > 1 else 1
    return bool(gains.mean() > max(without.mean() / 4, _GAIN * spread, 3 * gains.std() / np.sqrt(len(gains))))


def separates(columns: Sequence[Array], first: Array, second: Array) -> bool:
    """Whether the columns tell one set of rows from another."""
    if (count := min(len(first), len(second), _ROWS // 8)) < _FEWEST:
        return False
    labels = np.zeros(1 + max(first.max(), second.max()), dtype=bool)
    labels[first] = True
    rows = np.concatenate([part[_sample(len(part), count)] for part in (first, second)])
    return bool(1 - _errors(columns, labels, rows).mean() >= _SEPARATED)


def check_precision(names: Sequence[str], columns: Sequence[Array], labels: Array) -> None:
    """Refuse a column in which a tree would separate values that float32 merges."""
    rows = _sample(len(labels), _ROWS)
    least = {index: needed for index, values in enumerate(columns) if (needed := _rows_that_matter(values, rows))}
    for _ in range(2 * bool(least)):
        ranks, near = _ranks(columns, rows), [rows]
        fitted = _fit(ranks, labels[rows]).tree_
        for index, threshold in zip(fitted.feature, fitted.threshold, strict=True):
            if index not in least:
                continue
            values, below = columns[index], ranks[:, index] <= threshold
            low, high = values[rows[below]].max(), values[rows[~below]].min()
            merged = np.count_nonzero(values[rows].astype(np.float32) == np.float32(low))
            if np.float32(low) == np.float32(high) and merged >= least[index]:
                message = f"The tree must tell {low} from {high} in the column {names[index]}, and float32 cannot."
                raise InputError(message, "Subtract a round number from the column, or --ignore it.", "demos")
            near.append(np.flatnonzero((low < values) & (values < high))[:_ROWS])
        if len(rows) == len(rows := np.unique(np.concatenate(near))):  # the next fit sees the rows at each threshold
            return


def _rows_that_matter(values: Array, rows: Array) -> float:
    """How many merged rows at a threshold are too many, or 0 where float32 merges none to speak of.

    For counts and cents, one is. Measurements merge by chance, so there it takes many.
    """
    if values.dtype.itemsize < 4 or values.dtype == np.float32:
        return 0
    distinct = np.unique(values[rows])
    if counted := (np.round(distinct, _DECIMALS) == distinct).all():
        coarse = np.spacing(np.float32(np.abs(distinct).max())) > 10.0**-_DECIMALS
        distinct = np.unique(values) if coarse else distinct
    merged = len(distinct) - len(np.unique(distinct.astype(np.float32)))
    needed = 1 if counted else max(1, _NOTICEABLE * len(rows))
    return needed if merged >= needed or merged > len(distinct) / 4 else 0
