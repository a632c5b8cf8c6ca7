"""What every simulator offers: many episodes stepped at once, which can be saved and restored."""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import Space

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.schema import Schema

STEP_CAP = 1_000  # for environments that set no limit of their own


class Batch(ABC):
    """Episodes in progress."""

    @abstractmethod
    def observe(self) -> Array:
        """A new float32 array of (episodes, features)."""

    @abstractmethod
    def step(self, actions: Array) -> tuple[Array | float, Array, Array | None]:
        """Rewards, which episodes terminated, and which were truncated (None where none can be)."""

    @abstractmethod
    def keep(self, rows: Array) -> None:
        """Go on with only these episodes, given as ascending row numbers."""

    @abstractmethod
    def save(self, rows: Array) -> Array:
        """The state of these episodes, a row each, for `Simulator.restore`."""


class Simulator(ABC):
    name: str
    schema: Schema
    observation_space: Space[Any]
    action_space: Space[Any]
    horizon: int  # no episode is longer
    width = 16_384  # most episodes in one batch; work is always cut at the same places, whatever the cores
    batched = True  # stepped in NumPy, not one Gymnasium environment at a time
    steps_a_second = 30e6  # its declared speed in a search, which plans a time limit
    stochastic = False  # whether a step can be random
    identity = ""  # a hash of the environment's constants and of the user's code in it

    def __init__(self) -> None:
        self.usage = np.zeros((), dtype=np.int64)  # steps taken so far, by its approximate twins too

    @abstractmethod
    def start(self, seeds: Array) -> Batch:
        """Episodes that start where Gymnasium's `reset(seed=...)` does."""

    @abstractmethod
    def restore(self, saved: Array, seeds: Array) -> Batch:
        """Episodes that go on from saved states, with a random future drawn from `seeds`."""

    def check_restorable(self) -> None:
        """Raise an InputError, with the reason, if saved states cannot be restored."""
        return

    def place(self, coordinates: Array, seeds: Array) -> Batch:
        """Episodes that start at rows of `schema.coordinates`."""
        raise InputError(f"{self.name} cannot be set to a state of your choice.", "Force an action instead.")

    def all_starts(self) -> Array | None:
        """The coordinates of every start state, where they are few and nothing after them is random."""
        return None

    def start_region(self) -> tuple[Array, Array] | None:
        """The least and the greatest coordinates of a start state, where every state between them is one."""
        return None

    def approximate(self) -> "Simulator":
        """A faster twin that may round differently. It serves estimates and searches, never a reported score."""
        return self


def uniforms(seeds: Array, count: int) -> tuple[Array, Array]:
    """The first `count` draws of Gymnasium's generator for each distinct seed, and each seed's row among them."""
    distinct, rows = np.unique(seeds, return_inverse=True)
    return np.array([_draws(seed, count) for seed in distinct.tolist()]), rows


@lru_cache(maxsize=2_048)
def _draws(seed: int, count: int) -> Array:
    """Making a generator takes as long as hundreds of steps, and validation and test seeds come back."""
    return np.random.default_rng(seed).random(count)
