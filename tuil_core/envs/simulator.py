"""What every simulator offers: many episodes stepped at once, which can be saved and restored."""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from gymnasium import Space

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.schema import Schema

if TYPE_CHECKING:
    from tuil_core.envs.adapter import Adapter

STEP_CAP = 1_000  # for episodes that would never end
_FACTS = ("name", "schema", "observation_space", "action_space", "horizon", "open_ended", "rebuilds", "code")
_BREACH = "Observations left the declared range of"
_TALLIES = ("usage", "breaches", "notes")


class Batch(ABC):
    """Episodes in progress."""

    @abstractmethod
    def observe(self) -> Array:
        """A new float32 array of (episodes, features)."""

    def raw(self) -> list[Any] | None:
        """The observations as a real environment gave them. They may change at the next step."""
        return None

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
    open_ended: bool  # nobody set a step limit, so the horizon is tuil's own
    reference: "Adapter"  # the user's own object, played an episode at a time
    breaches: Array  # for each feature, whether it has been seen outside its declared bounds
    notes: list[str]  # what the user should know about how it is played
    width = 16_384  # most episodes in one batch; work is always cut at the same places, whatever the cores
    batched = True  # stepped in NumPy, not one Gymnasium environment at a time
    steps_a_second = 30e6  # its declared speed in a search, which plans a time limit
    stochastic = False  # whether a step can be random
    repeats = True  # whether a seed and the actions fix an episode
    rebuilds = True  # whether the features give an observation back exactly
    in_processes = True  # whether several processes can play it at once
    code = ""  # a hash of the user's code in it

    def __init__(self) -> None:
        self.usage = np.zeros((), dtype=np.int64)  # steps taken so far, by its approximate twins too

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "reference"}

    def standing_for(self, reference: "Adapter") -> Self:
        """Take on the reference's description, and share its tallies."""
        vars(self).update({name: getattr(reference, name) for name in (*_FACTS, *_TALLIES)}, reference=reference)
        return self

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def schema_as_seen(self) -> Schema:
        """The schema without the bounds that any observation so far has broken."""
        if broken := [name for name, count in zip(self.schema.names, self.breaches, strict=True) if count]:
            named = ", ".join(broken[:6]) + ", …" * (len(broken) > 6)
            self.notes[:] = [note for note in self.notes if not note.startswith(_BREACH)]
            self.note(f"{_BREACH} {named}, so no proof assumes those bounds.")
        return self.schema.unbounded(self.breaches > 0)

    def set_horizon(self, horizon: int) -> None:
        self.horizon = self.reference.horizon = horizon

    def works_here(self) -> bool:
        """In another process: whether it still agrees with the reference."""
        return True

    @abstractmethod
    def start(self, seeds: Array) -> Batch:
        """Episodes that start where Gymnasium's `reset(seed=...)` does."""

    @abstractmethod
    def restore(self, saved: Array, seeds: Array) -> Batch:
        """Episodes that go on from saved states, with a random future drawn from `seeds`."""

    def raw_of(self, saved: Array) -> list[Any] | None:
        """The observations in saved states, as a real environment gave them."""
        return None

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
