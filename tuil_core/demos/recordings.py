"""Recorded states and actions, whatever they came from."""

from dataclasses import dataclass, replace

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.errors import InputError
from tuil_core.base.schema import Schema

HELD_OUT = 0.2
_FEWEST_GROUPS = 5


@dataclass(frozen=True)
class Recordings:
    """Each episode's rows stand together and in time. `episodes` numbers them from 0, where the log marks them.

    `rewards` is the error to raise where the log has none that can be used.
    """

    schema: Schema
    data: Dataset
    episodes: Array | None
    rewards: Array | InputError
    notes: list[str]

    def split(self, rng: np.random.Generator, *, validation: bool) -> tuple[Dataset, Dataset, Dataset]:
        """Rows for training, validation and test. Whole episodes are held out, since their steps are so alike."""
        groups = np.arange(len(self.data)) if self.episodes is None else self.episodes
        count = int(groups[-1]) + 1
        if count < _FEWEST_GROUPS:  # then stretches of steps stand in for episodes
            count = min(len(groups), 10)
            groups = np.arange(len(groups)) * count // len(groups)
        if count < _FEWEST_GROUPS:
            raise InputError(f"There are only {count} rows.", f"Give at least {_FEWEST_GROUPS}.", "demos")
        ranks, held = rng.permutation(count), max(1, round(HELD_OUT * count))
        if np.ptp(self.data.weights):  # each part gets its share of the weight, and training the heaviest
            heaviest = np.lexsort((ranks, -np.bincount(groups, self.data.weights)))
            turns = (np.arange(count) - 2) * 3 % _FEWEST_GROUPS
            ranks[heaviest[np.argsort(turns, kind="stable")]] = np.arange(count)
        ranks, first = ranks[groups], held * (1 + validation)
        parts = ranks >= first, (held <= ranks) & (ranks < first), ranks < held
        training, checking, test = map(self.data.take, parts)
        return training, by_weight(checking), by_weight(test)


def by_weight(data: Dataset) -> Dataset:
    """Rows kept in proportion to their weights, so that a plain share of them is a weighted one."""
    if not len(data) or not np.ptp(data.weights):
        return data
    kept = data.take(np.random.default_rng(0).random(len(data)) * data.weights.max() < data.weights)
    return replace(kept, weights=np.ones(len(kept)))
