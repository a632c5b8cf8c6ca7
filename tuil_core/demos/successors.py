"""Finds the columns that hold the next state, by their names and by the rows that follow."""

from collections.abc import Sequence

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.names import numbered, words
from tuil_core.demos.column import Column
from tuil_core.demos.vocabulary import EARLIER, MAYBE_NEXT, NEXT, NOW, OBSERVATION, role_words

_STATES = (*OBSERVATION, "s", "o")
_COMPARED = 300
_MOSTLY = 0.6  # the rest may be the ends of episodes


def find_successors(columns: Sequence[Column]) -> tuple[dict[Column, Column | None], dict[Column, Column]]:
    """Those that hold the next state, and those that may, each with the column that it follows."""
    present = {_stem(column.name): column for column in columns if not _marks(column.name) & (NEXT | MAYBE_NEXT)}
    sure: dict[Column, Column | None] = {}
    named: dict[Column, Column] = {}
    for column in columns:
        marks, stem = _marks(column.name), _stem(column.name)
        if marks & (NEXT | MAYBE_NEXT) and stem and stem[0] in _STATES and (marks & NEXT or stem in present):
            sure[column] = present.get(stem)
        elif marks & (NEXT | MAYBE_NEXT) and stem in present:
            named[column] = present[stem]
        elif len(stem) > 1 and stem[0] in _STATES and stem[1] in ("2", "p") and (stem[0], *stem[2:]) in present:
            sure[column] = present[stem[0], *stem[2:]]  # obs2 beside obs
    shown = {later: now for later, now in named.items() if follows(later, now)}
    if not shown and 2 * len(named) > len(present):  # the rows are out of order, but the names leave no doubt
        shown = named
    doubtful = {} if shown else named
    sure |= shown
    for later, now in _shifted([column for column in columns if column not in sure]):
        twice = _stem(later.name) in ((*_stem(now.name), "2"), (*_stem(now.name), "1"))
        (sure if twice else doubtful)[later] = now
    return sure, doubtful


def breaks(later: Column, now: Column, rows: Array) -> Array:
    """For each of these rows but the last, whether the one after it starts from another state."""
    first, second = later.cells[rows[:-1]], now.cells[rows[1:]]
    if first.dtype.kind == second.dtype.kind == "f" and first.shape == second.shape:
        return np.asarray(~np.isclose(first, second, rtol=1e-5, atol=0).reshape(len(first), -1).all(axis=1))
    return np.array([not np.array_equal(*pair) for pair in zip(first, second, strict=True)], dtype=bool)


def follows(later: Column, now: Column) -> bool:
    rows = np.arange(min(_COMPARED, len(now.cells)))
    return len(rows) > 2 and 1 - breaks(later, now, rows).mean() >= _MOSTLY


def _marks(name: str) -> frozenset[str]:
    parts = words(name)
    glued = bool(parts) and parts[0].startswith("next") and parts[0][4:] in _STATES
    return frozenset([*parts, *["next"] * glued])


def _stem(name: str) -> tuple[str, ...]:
    """The name without what says when it was measured."""
    text = " ".join(role_words(name)).replace("tp 1", "tp").replace("plus 1", "plus")
    return tuple(word.removeprefix("next") for word in text.split() if word not in NEXT | MAYBE_NEXT | NOW)


def _shifted(columns: Sequence[Column]) -> list[tuple[Column, Column]]:
    """Pairs in which one column holds the other's next value, and the names do not say that this is history."""
    varied = [c for c in columns if c.cells.dtype.kind == "f" and len(np.unique(c.cells[:_COMPARED])) > _COMPARED // 6]
    pairs = []
    for row in (0, 7, 16):
        seen = {column.cells[row + 1 : row + 3].tobytes(): column for column in varied}
        pairs += [(later, now) for later in varied if (now := seen.get(later.cells[row : row + 2].tobytes()))]
    return [
        (later, now)
        for later, now in dict.fromkeys(pairs)
        if later is not now and not _marks(now.name) & EARLIER and not _stacked(later, now) and follows(later, now)
    ]


def _stacked(later: Column, now: Column) -> bool:
    """Whether both are parts of one observation that holds several frames."""
    first, second = numbered(later.name), numbered(now.name)
    return bool(first and second and first[0] == second[0] and first[0] in _STATES)
