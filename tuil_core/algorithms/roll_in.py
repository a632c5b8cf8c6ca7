"""Who drives while states are collected."""

from dataclasses import dataclass

import numpy as np

from tuil_core.rollout import Driver, in_training
from tuil_core.schema import Array
from tuil_core.task import Task
from tuil_core.tree import Tree
from tuil_core.workers import Pilot, World, by, by_expert


@dataclass(frozen=True)
class RollIn:
    """The tree, but the expert for a share of the steps. Without a tree it is the expert."""

    tree: Tree | None = None
    expert_share: float = 0.0

    @property
    def pilot(self) -> Pilot:
        if self.tree is None:
            return by_expert
        return mixed(self.tree, by_expert, self.expert_share) if self.expert_share else by(self.tree.drive)

    def visit(self, task: Task, count: int) -> tuple[Array, Array, Array | None]:
        """States that this roll-in reaches, with the expert's action and values for each."""
        observations, _, steps = task.visit(self.pilot, count, self.tree)
        return observations, *task.expert.consult(observations, steps)


def mixed(tree: Tree, other: Pilot, share: float) -> Pilot:
    """The tree, but another pilot for a share of the steps in training episodes."""

    def pilot(world: World, seeds: Array) -> Driver:
        rng, shares, stand_in = np.random.default_rng(seeds), share * in_training(seeds), other(world, seeds)

        def drive(observations: Array, episodes: Array, step: int) -> Array:
            actions = tree.act(observations)
            if len(rows := (rng.random(len(episodes)) < shares.take(episodes)).nonzero()[0]):
                actions[rows] = stand_in(observations[rows], episodes[rows], step)
            return actions

        return drive

    return pilot
