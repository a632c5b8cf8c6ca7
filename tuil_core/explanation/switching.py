"""Two policies in one episode, for measuring what the difference between them is worth."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.policy import Policy, Step


@dataclass
class Switched(Policy):
    """`main`, but `other` at some steps. A policy with memory sees every step, whoever acts."""

    main: Policy
    other: Policy

    def __post_init__(self) -> None:
        self.in_order = self.main.in_order or self.other.in_order

    @abstractmethod
    def switches(self, step: Step) -> Array:
        """The rows in which `other` acts."""

    def start(self, seeds: Array) -> None:
        self.main.start(seeds)
        self.other.start(seeds)

    def choose(self, step: Step) -> Array:
        rows = np.flatnonzero(self.switches(step))
        if len(rows) == len(step.episodes) and not self.main.in_order:
            return self.other.advise(step)
        actions = self.main.advise(step)
        if self.other.in_order:
            actions[rows] = self.other.advise(step)[rows]
        elif len(rows):
            actions[rows] = self.other.advise(step.take(rows))
        return actions
