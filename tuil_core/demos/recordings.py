"""Recorded states and actions, whatever file they came from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tuil_core.base.actions import MAX_ACTIONS, ActionSpace, ContinuousActions, DiscreteActions
from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.errors import InputError
from tuil_core.base.schema import Schema

HELD_OUT = 0.2
_FEWEST_GROUPS = 5


@dataclass(frozen=True)
class Recordings:
    """`episodes` numbers each row's episode. In a plain table every row is its own."""

    schema: Schema
    data: Dataset
    episodes: Array

    @classmethod
    def of(cls, path: Path, schema: Schema, observations: Array, actions: Array, episodes: Array) -> Self:
        """Checked arrays. Raises ValueError where they do not line up."""
        if not len(actions):
            raise InputError(f"{path} holds no steps.", field="demos")
        shapes = (observations.size // len(actions), actions.size // len(actions))
        wanted = (len(schema.features), schema.actions.width)
        if shapes != wanted:
            message = "{} has {} numbers an observation and {} an action. The environment has {} and {}."
            raise InputError(message.format(path, *shapes, *wanted), "Check --env.", "demos")
        if not schema.actions.continuous and len(unknown := np.setdiff1d(actions, schema.actions.choices)):
            raise InputError(f"{path} holds the action {unknown[0]}, which the environment lacks.", field="demos")
        actions = schema.actions.clip(schema.actions.batch(actions))  # samples are often stored before clipping
        return cls(schema, Dataset.unweighted(*schema.check(observations, actions)), episodes)

    def split(self, rng: np.random.Generator, *, validation: bool) -> tuple[Dataset, Dataset, Dataset]:
        """Rows for training, validation and test. Whole episodes are held out, since their steps are so alike."""
        names, groups = np.unique(self.episodes, return_inverse=True)
        count = len(names)
        if count < _FEWEST_GROUPS:  # then stretches of steps stand in for episodes
            count = min(len(groups), 10)
            groups = np.arange(len(groups)) * count // len(groups)
        if count < _FEWEST_GROUPS:
            raise InputError(f"There are only {count} rows.", f"Give at least {_FEWEST_GROUPS}.", "demos")
        ranks, held = rng.permutation(count)[groups], max(1, round(HELD_OUT * count))
        first = held * (1 + validation)
        return (
            self.data.take(ranks >= first),
            self.data.take((held <= ranks) & (ranks < first)),
            self.data.take(ranks < held),
        )


def actions_seen(actions: Array, names: tuple[str, ...] = ()) -> ActionSpace:
    """Without an environment: whole numbers in one column are classes, and anything else is continuous."""
    columns = actions.reshape(len(actions), -1)
    values = np.unique(columns)
    if columns.shape[1] == 1 and len(values) <= MAX_ACTIONS and (values == values.round()).all():
        whole = tuple(int(value) for value in values)
        return DiscreteActions(tuple(f"{names[0] if names else 'action'}_{value}" for value in whole), whole)
    names = names or tuple(f"action_{index}" for index in range(columns.shape[1]))
    low, high = (tuple(bound.astype(np.float32).tolist()) for bound in (columns.min(axis=0), columns.max(axis=0)))
    return ContinuousActions(names, low=low, high=high)
