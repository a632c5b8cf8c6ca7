"""Finds the columns that hold the next state, by their names and by the rows that follow."""

import re
from collections import defaultdict
from collections.abc import Sequence, Set
from itertools import combinations

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.names import OBSERVATION, numbered, words
from tuil_core.demos.column import Column
from tuil_core.demos.vocabulary import EARLIER, MAYBE_NEXT, NEXT, NOW, TERSE_NEXT

Pairs = dict[Column, Column]  # from a later column to the one that it follows

_STATES = (*OBSERVATION, "s", "o")
_COMPARED, _LONGEST_NAME = 300, 60
_MOSTLY = 0.6  # the rest may be the ends of episodes


def find_successors(columns: Sequence[Column], behind: Set[Column]) -> tuple[dict[Column, Column | None], Pairs]:
    """Those that hold the next state, and those that may. `behind` has a transition's columns after its action."""

    def across(pairs: Pairs) -> bool:
        return all(later in behind and now not in behind for later, now in pairs.items())

    sure: dict[Column, Column | None] = {column: None for column in columns if _is_next_state(column.name)}
    doubtful: Pairs = {}
    for affix, pairs in _twins(columns).items():
        whole = 3 * len(pairs) >= len(columns)  # nearly every column has its twin
        marked = affix in NEXT | MAYBE_NEXT
        if not (whole or marked):
            continue
        if affix in EARLIER:  # prev_x before x may be a transition, and after x it is history
            pairs = {now: old for old, now in pairs.items() if columns.index(old) < columns.index(now)}
            (sure if across(pairs) else doubtful).update(pairs)
            continue
        terse = affix in TERSE_NEXT and all(words(now.name)[0] in _STATES for now in pairs.values())
        if terse or (whole and marked) or any(follows(*pair) for pair in pairs.items()):
            sure |= pairs
        elif any(_recurs(later, now) and not follows(now, later) for later, now in pairs.items()):
            (sure if across(pairs) else doubtful).update(pairs)
        elif marked or across(pairs):
            doubtful |= pairs
    shifted = _shifted([column for column in columns if column not in sure])
    (sure if across(shifted) else doubtful).update(shifted)
    return sure, {later: now for later, now in doubtful.items() if later not in sure}


def breaks(later: Column, now: Column, rows: Array) -> Array:
    """For each of these rows but the last, whether the one after it starts from another state."""
    return _differ(later.cells[rows[:-1]], now.cells[rows[1:]])


def follows(later: Column, now: Column) -> bool:
    """Whether one column mostly holds the other's value in the row below, and less often that in its own row."""
    rows = np.arange(min(_COMPARED, len(now.cells)))
    if len(rows) < 3:
        return False
    return bool(breaks(later, now, rows).mean() < min(1 - _MOSTLY, _differ(later.cells[rows], now.cells[rows]).mean()))


def _differ(first: Array, second: Array) -> Array:
    if first.dtype.kind == second.dtype.kind == "f" and first.shape == second.shape:
        return np.asarray(~np.isclose(first, second, rtol=1e-5, atol=0).reshape(len(first), -1).all(axis=1))
    return np.array([not np.array_equal(*pair) for pair in zip(first, second, strict=True)], dtype=bool)


def _recurs(later: Column, now: Column) -> bool:
    """Whether one column's measurements turn up in other rows of the other, as they do in a shuffled log."""
    if not (_varies(later) and _varies(now)):
        return False
    sample = later.cells[:_COMPARED]
    elsewhere = np.isin(sample, now.cells) & (sample != now.cells[:_COMPARED])
    return bool(elsewhere.mean() >= _MOSTLY and len(np.unique(now.cells)) > _MOSTLY * len(now.cells))


def _varies(column: Column) -> bool:
    cells = column.cells
    return cells.dtype.kind == "f" and cells.ndim == 1 and len(np.unique(cells[:_COMPARED])) > _COMPARED // 6


def _is_next_state(name: str) -> bool:
    rest = [word.removeprefix("next") for word in words(name) if word not in NEXT]
    return tuple(rest) != words(name) and bool(rest) and rest[0] in _STATES


def _twins(columns: Sequence[Column]) -> dict[str, Pairs]:
    """Columns whose name is another's with something added, by what was added. Numbers are never cut."""
    spellings = {}
    for column in columns:
        text = " ".join([word for word in words(column.name) if word not in NOW] or words(column.name))
        spellings[tuple(re.findall(r"\d+|\S", text))] = column
    found: dict[str, Pairs] = defaultdict(dict)
    for atoms, longer in spellings.items():
        for start, end in combinations(range(min(len(atoms), _LONGEST_NAME) + 1), 2):
            if shorter := spellings.get(atoms[:start] + atoms[end:]):
                found["".join(atoms[start:end])][longer] = shorter
    return found


def _shifted(columns: Sequence[Column]) -> Pairs:
    """Pairs in which one column holds the other's next value, and the names do not say that this is history."""
    varied, pairs = list(filter(_varies, columns)), Pairs()
    for row in (0, 7, 16):
        seen = {column.cells[row + 1 : row + 3].tobytes(): column for column in varied}
        pairs |= {later: now for later in varied if (now := seen.get(later.cells[row : row + 2].tobytes()))}
    return {later: now for later, now in pairs.items() if not _is_history(now, later) and follows(later, now)}


def _is_history(older: Column, newer: Column) -> bool:
    """Whether it is named as the past, or both are parts of one observation that holds several frames."""
    first, second = numbered(older.name), numbered(newer.name)
    stacked = bool(first and second and first[0] == second[0] and first[0] in _STATES)
    return stacked or bool(EARLIER & set(words(older.name)))
