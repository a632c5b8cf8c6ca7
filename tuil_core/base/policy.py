"""The one way in which trees, experts and mixtures of them are played."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array
from tuil_core.base.seeds import in_training


class Step(NamedTuple):
    """One step of the episodes that are still going. They all start at `number` 0."""

    observations: Array
    episodes: Array  # each row's index among the seeds of its batch
    number: int


class Policy(ABC):
    def start(self, seeds: Array) -> None:  # noqa: B027
        """A batch of episodes begins. A policy that is random draws from these seeds."""

    @abstractmethod
    def choose(self, step: Step) -> Array:
        """An action for each row."""


@dataclass
class RandomPolicy(Policy):
    actions: ActionSpace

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
            actions[rows] = self.other.choose(Step(step.observations[rows], step.episodes[rows], step.number))
        return actions
