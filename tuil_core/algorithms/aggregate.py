"""The loop that DAgger, VIPER, AggreVaTe and the hybrid share: collect, aggregate, refit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tuil_core.algorithms.learner import Candidate, Learner
from tuil_core.fitting.data import Dataset
from tuil_core.rollout import Driver
from tuil_core.schema import Array
from tuil_core.task import Task
from tuil_core.tree import Tree
from tuil_core.workers import Pilot, World, by, by_expert


@dataclass(frozen=True)
class RollIn:
    """Who drives while states are collected: the tree, but the expert for a share of the steps."""

    tree: Tree | None = None
    expert_share: float = 1.0

    @property
    def pilot(self) -> Pilot:
        if self.tree is None or self.expert_share == 1:
            return by_expert
        return self._mixed if self.expert_share else by(self.tree.drive)

    def _mixed(self, world: World, seeds: Array) -> Driver:
        rng, tree = np.random.default_rng(seeds), self.tree
        assert tree is not None

        def drive(observations: Array, episodes: Array, step: int) -> Array:
            actions = tree.act(observations)
            if (asked := rng.random(len(episodes)) < self.expert_share).any():
                actions[asked] = world.expert.drive(observations[asked], episodes[asked], step)
            return actions

        return drive

    def visit(self, task: Task, count: int) -> tuple[Array, Array, Array | None]:
        """States that this roll-in reaches, with the expert's action and values for each."""
        observations, _, steps = task.visit(self.pilot, count, None if self.expert_share else self.tree)
        return observations, *task.expert.consult(observations, steps)


Collector = Callable[[Task, RollIn], Dataset]


def aggregate(
    task: Task, plan: Sequence[tuple[str, Collector]], join: Callable[[list[Dataset]], Dataset] = Dataset.join
) -> Iterator[Candidate]:
    """A round for each (stage, collector) of the plan. The expert drives the first, and the newest tree the next."""
    learner, parts = Learner(task), [plan[0][1](task, RollIn())]
    for number, (stage, _) in enumerate(plan, start=1):
        data = join(parts)
        grown = learner.fit(data)
        if number < len(plan):  # before the yield, so that validation can share this batch
            parts.append(plan[number][1](task, RollIn(grown.simplified(), task.settings.beta**number)))
        yield Candidate(grown, stage, data, len(data), number / len(plan))
