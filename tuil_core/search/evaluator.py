"""Trees compared on common, fresh episodes, within an allowance of steps."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.seeds import training_seeds
from tuil_core.envs.pool import Pool
from tuil_core.envs.rollout import Episodes
from tuil_core.search.forests import play_trees
from tuil_core.tree import Nodes

# What a search spends besides stepping, in steps, so that a budget takes a similar time on any task.
_PER_TICK, _PER_TREE, _PER_EPISODE, _PER_SEED = 700, 500, 8, 200
_SURVEYED = 2_000


@dataclass(frozen=True)
class Allowance:
    steps: float
    seconds: float = math.inf

    def share(self, fraction: float) -> Self:
        return replace(self, steps=self.steps * fraction, seconds=self.seconds * fraction)


class Evaluator:
    def __init__(self, pool: Pool, rng: np.random.Generator) -> None:
        self.pool, self.rng, self.simulator = pool, rng, pool.simulator
        self.schema, self.spent = pool.simulator.schema, 0.0
        self.length = float(self.simulator.horizon)  # of a usual episode
        self.patience = 0  # the steps after which a first look at a tree gives up on an episode
        self.allow(Allowance(math.inf))

    def allow(self, allowance: Allowance) -> None:
        self._last_step, self._deadline = self.spent + allowance.steps, time.perf_counter() + allowance.seconds

    @property
    def exhausted(self) -> bool:
        return self.spent >= self._last_step or time.perf_counter() >= self._deadline

    def episodes(self, allowance: Allowance) -> float:
        """About how many episodes an allowance pays for."""
        return allowance.steps / (self.length + _PER_EPISODE)

    def play(self, trees: Sequence[Nodes], seeds: Array, record: int = 0, limit: int = 0) -> Episodes:
        played = play_trees(self.pool, trees, seeds, record, limit)
        self.spent += played.lengths.sum() + _PER_EPISODE * len(played.lengths)
        if self.simulator.batched:
            overheads = (played.lengths.max(), len(trees), len(seeds))
            self.spent += np.dot(overheads, (_PER_TICK, _PER_TREE, _PER_SEED))
        return played

    def returns(self, trees: Sequence[Nodes], episodes: int, *, hasty: bool = False) -> Array:
        """(trees, episodes), on episodes that no tree has met before."""
        seeds = training_seeds(self.rng, episodes)
        return self.play(trees, seeds, limit=self.patience * hasty).returns.reshape(len(trees), episodes)

    def survey(self, trees: Sequence[Nodes], episodes: int) -> Array:
        """States that these trees reach. A quarter lean toward an episode's first steps, which decide its route."""
        played = self.play(trees, training_seeds(self.rng, episodes), record=len(trees) * episodes)
        self.length = float(played.lengths.mean())
        self.patience = min(self.simulator.horizon, 10 + int(1.5 * np.quantile(played.lengths, 0.9)))
        early = 1 / (1.0 + played.steps.step)
        chances = 0.75 / len(early) + 0.25 * early / early.sum()
        return np.asarray(played.steps.observations[self.rng.choice(len(early), _SURVEYED, p=chances)])

    def rank(self, trees: Sequence[Nodes], episodes: float) -> tuple[list[Nodes], Array]:
        """Distinct trees, best first, and the best one's returns. The worse half drops out at each stage."""
        leaders, beaten = sorted(dict.fromkeys(trees), key=len), list[Nodes]()
        stages = max(1, math.ceil(math.log2(len(leaders)) / 1.5))
        returns = np.zeros((len(leaders), 0))
        for stage in range(1, stages + 1):
            count = int(np.clip(episodes / stages / len(leaders), 4, 4_000))
            returns = np.hstack([returns, self.returns(leaders, count)])
            order = np.lexsort((list(map(len, leaders)), -returns.mean(axis=1)))
            kept = 1 if stage == stages else max(2, round(len(leaders) / 2**1.5))
            beaten = [leaders[index] for index in order[kept:]] + beaten
            leaders, returns = [leaders[index] for index in order[:kept]], returns[order[:kept]]
        return leaders + beaten, returns[0]
