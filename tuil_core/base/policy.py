"""The one way in which trees, experts and mixtures of them are played."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array
from tuil_core.base.schema import Schema
from tuil_core.base.seeds import in_training


class Step(NamedTuple):
    """One step of the episodes that are still going. They all start at `number` 0."""

    observations: Array
    episodes: Array  # each row's index among the seeds of its batch
    number: int
    raw: list[Any] | None = None  # the observations untouched, where a real environment gave them
    advice: Array | None = None  # the actions of an expert that follows these episodes

    def take(self, rows: Array) -> "Step":
        raw, advice = self.raw and [self.raw[row] for row in rows], None if self.advice is None else self.advice[rows]
        return Step(self.observations[rows], self.episodes[rows], self.number, raw, advice)


class Policy(ABC):
    in_order = False  # it has to meet the steps of one episode after another, in the user's own environment object
    random = False  # it may answer the same step differently

    def works_here(self) -> bool:
        """In another process: whether it still acts as it did."""
        return True

    def start(self, seeds: Array) -> None:  # noqa: B027
        """A batch of episodes begins. A policy that is random draws from these seeds."""

    @abstractmethod
    def choose(self, step: Step) -> Array:
        """An action for each row."""

    def advise(self, step: Step) -> Array:
        """The same, in episodes that another policy leads."""
        return self.choose(step)

    def plain(self, schema: Schema) -> Callable[[Any], Any]:
        """This policy as a plain loop calls it, with one raw observation."""
        episodes, numbers = np.zeros(1, dtype=np.intp), count()
        return lambda raw: self.choose(Step(schema.encode([raw]), episodes, next(numbers), [raw]))[0]


@dataclass
class RandomPolicy(Policy):
    actions: ActionSpace
    random = True

    def start(self, seeds: Array) -> None:
        self.rng = np.random.default_rng(seeds).spawn(1)[0]

    def choose(self, step: Step) -> Array:
        return self.actions.sample(len(step.episodes), self.rng)


@dataclass
class Mixture(Policy):
    """`main`, but `other` for a share of the steps in training episodes."""

    main: Policy
    other: Policy
    share: float

    def start(self, seeds: Array) -> None:
        self.rng, self.shares = np.random.default_rng(seeds), self.share * in_training(seeds)
        self.main.start(seeds)
        self.other.start(seeds)

    def choose(self, step: Step) -> Array:
        actions = self.main.choose(step)
        if len(rows := (self.rng.random(len(actions)) < self.shares.take(step.episodes)).nonzero()[0]):
            actions[rows] = self.other.advise(step.take(rows))
        return actions
