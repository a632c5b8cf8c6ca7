"""Where a log's episodes begin and end, and the order of their rows."""

from dataclasses import dataclass

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.demos.roles import Roles, flags_of
from tuil_core.demos.successors import breaks

_CHAINED = 0.6  # in an ordered log, at least this share of rows lead to the row below
_COMPARED = 2_000


@dataclass(frozen=True)
class Order:
    """`rows` puts each episode's rows together and in time. `episodes` then numbers them, if anything marks them."""

    rows: Array
    episodes: Array | None
    shuffled: bool = False  # the next states show that the rows do not follow each other


def find_order(roles: Roles, count: int) -> Order:
    rows, ends = np.arange(count), list[Array]()
    steps = roles.step.numbers_if_any if roles.step else None
    if roles.groups:
        codes = np.array([group.distinct[0] for group in roles.groups])
        rows = np.lexsort(codes)
        ends.append(np.asarray(np.diff(codes[:, rows]).any(axis=0)))
        if steps is not None:
            timed = np.lexsort([steps, *codes])
            if np.diff(steps[timed])[~ends[0]].all():  # else logs that use the same numbers were joined
                rows = timed
    if steps is not None and (restarts := np.diff(steps[rows]) < 0).any():
        ends.append(restarts)
    for columns, part, meaning in (
        (roles.ends, rows[:-1], True),
        (roles.goes_on, rows[:-1], False),
        (roles.starts, rows[1:], True),
    ):
        ends += [flags[part] == meaning for column in columns if (flags := flags_of(column)) is not None]
    pairs = [(later, now) for later, now in roles.successors.items() if now]
    shuffled = False
    if pairs and count > 2:
        sample = rows[:_COMPARED]
        inside = ~np.any(ends, axis=0)[: len(sample) - 1] if ends else np.ones(len(sample) - 1, dtype=bool)
        broken = np.any([breaks(later, now, sample) for later, now in pairs], axis=0)[inside]
        shuffled = bool(len(broken)) and 1 - broken.mean() < _CHAINED
        if not shuffled and not roles.groups and (broken.any() or not ends):  # such as time limits that nothing flags
            ends.append(np.any([breaks(later, now, rows) for later, now in pairs], axis=0))
    if not ends or (shuffled and not roles.groups):
        return Order(rows, None, shuffled)
    return Order(rows, np.cumsum(np.append(0, np.any(ends, axis=0))), shuffled)
