"""The search for one size: many trees climb on few episodes, then ever fewer trees on ever more."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.statistics import always_earns
from tuil_core.envs.pool import Pool
from tuil_core.envs.simulator import Simulator
from tuil_core.search.climb import EPISODES_A_CLIMB, climb
from tuil_core.search.evaluator import Allowance, Evaluator
from tuil_core.search.moves import Moves
from tuil_core.search.polish import POPULATION, polish
from tuil_core.tree import Nodes, TreeFamily

_ISLANDS = 2  # fixed, so that the tree does not depend on the cores
_GENERATIONS = 20  # of climbing, that a stage should pay for
_TUNINGS = 40  # generations of CMA-ES, likewise
_RACE_EPISODES = (2, 32)  # that a race starts with, in the first stage and in the last
_RANKING = 0.1  # of a stage's allowance


@dataclass(frozen=True)
class _Stage:
    family: TreeFamily
    level: float
    allowance: Allowance
    episodes: int  # that a race starts with
    polishing: float  # the share of the allowance that goes to tuning numbers
    step: float
    states: Array
    length: float
    patience: int

    def run(self, evaluator: Evaluator, trees: list[Nodes]) -> list[Nodes]:
        evaluator.length, evaluator.patience = self.length, self.patience
        evaluator.allow(self.allowance.share(1 - self.polishing))
        trees = climb(evaluator, trees, Moves(self.family, self.states, evaluator.rng), self.episodes, self.level)
        if evaluator.exhausted and self.polishing:
            evaluator.allow(share := self.allowance.share(self.polishing))
            episodes = np.clip(evaluator.episodes(share) / (len(trees) * POPULATION * _TUNINGS), 4, 200)

            def earned(tried: list[Nodes]) -> Array:
                return np.asarray(evaluator.returns(tried, int(episodes), hasty=True).mean(axis=1))

            trees += polish(evaluator, trees, self.states, earned, self.step, self.family)
        return trees


def _island(stage: _Stage, simulator: Simulator, part: tuple[list[Nodes], int]) -> list[Nodes]:
    return stage.run(Evaluator(Pool(simulator, jobs=1), np.random.default_rng(part[1])), part[0])


def _polishing(evaluator: Evaluator, family: TreeFamily, *, late: bool) -> float:
    """The share of a stage that tunes numbers. It needs fewer episodes than climbing, so slow tasks favour it."""
    numeric = family.oblique or evaluator.schema.actions.continuous
    if not numeric and all(feature.integer for feature in evaluator.schema.features):
        return 0.0
    if not evaluator.simulator.batched:
        return 0.85
    return 0.5 if numeric else 0.3 * late


def search_in_stages(
    evaluator: Evaluator, starts: list[Nodes], family: TreeFamily, allowance: Allowance, stages: int, level: float
) -> Iterator[tuple[list[Nodes], bool]]:
    """From starts that come best first. After each stage: the trees, and whether the best always earns `level`."""
    islands = _ISLANDS if evaluator.simulator.batched else 1
    each = allowance.share(1 / stages)
    trees = starts
    for number in range(stages):
        states = evaluator.survey(trees[:4], 8)
        episodes = round(np.geomspace(*_RACE_EPISODES, stages)[number])
        polishing = _polishing(evaluator, family, late=2 * number >= stages)
        affordable = evaluator.episodes(each) * (1 - polishing) / (_GENERATIONS * EPISODES_A_CLIMB)
        episodes = int(np.clip(affordable / islands, 2, episodes))
        count = islands * int(np.clip(affordable / episodes / islands, 1, 64))
        moves = Moves(family, states, evaluator.rng)
        population = trees[: count if number else math.ceil(count / 2)]
        population += [moves.kick(population[index % len(population)]) for index in range(count - len(population))]
        own = Allowance(each.steps * (1 - _RANKING) / islands, each.seconds * (1 - 2 * _RANKING))
        step = 0.2 * 0.3 ** (number / stages)
        stage = _Stage(family, level, own, episodes, polishing, step, states, evaluator.length, evaluator.patience)
        if islands == 1:
            climbed = stage.run(evaluator, population)
        else:
            parts = [(population[first::islands], int(evaluator.rng.integers(2**62))) for first in range(islands)]
            job = partial(_island, stage, evaluator.simulator)
            climbed = [tree for part in evaluator.pool.map(job, parts) for tree in part]
        trees, returns = evaluator.rank([trees[0], *climbed], evaluator.episodes(each) * _RANKING)
        yield trees, always_earns(returns, level)
