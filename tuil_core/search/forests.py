"""Plays many trees on the same episodes, all in one batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tuil_core.base.arrays import Array, chunks
from tuil_core.base.policy import Policy, Step
from tuil_core.envs.pool import Pool
from tuil_core.envs.rollout import Episodes, play
from tuil_core.tree import Nodes
from tuil_core.tree.forest import Forest


@dataclass
class _ForestPolicy(Policy):
    forest: Forest
    roots: Array  # of each episode's own tree

    def choose(self, step: Step) -> Array:
        return self.forest.act(step.observations, self.roots.take(step.episodes))


def play_trees(pool: Pool, trees: Sequence[Nodes], seeds: Array, record: int = 0, limit: int = 0) -> Episodes:
    """The first tree's episodes, then the second's, and so on, in approximate arithmetic. `limit` cuts them short."""
    simulator, forest = pool.simulator, Forest(trees, pool.simulator.schema.actions)
    roots, seeds = forest.roots.repeat(len(seeds)), np.tile(seeds, len(trees))

    def job(part: tuple[Array, Array, int]) -> Episodes:
        return play(simulator.approximate(), _ForestPolicy(forest, part[0]), *part[1:], limit)

    cuts = chunks(len(seeds), simulator.width)
    return Episodes.join(pool.map(job, [(roots[cut], seeds[cut], max(0, record - cut.start)) for cut in cuts]))
