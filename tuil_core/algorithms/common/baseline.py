"""What trees are measured against: the expert's return, and its actions in its own states."""

import math
from dataclasses import dataclass

import numpy as np

from tuil_core.base.dataset import Dataset
from tuil_core.base.seeds import Seeds, validation_seeds
from tuil_core.base.statistics import Score
from tuil_core.envs.horizon import play_whole
from tuil_core.envs.pool import Pool
from tuil_core.experts.expert import Expert

_VALIDATION, _TEST = 20, 100  # episodes behind the agreement figures
_MOST_COMPARED = 20_000  # states behind one agreement figure


@dataclass(frozen=True)
class Baseline:
    validation_rows: Dataset
    test_rows: Dataset
    score: Score | None = None  # on the test episodes
    level: float = math.inf  # the mean return on validation episodes
    doubt: float = 0.0  # two standard errors of that
    episode_length: float = math.inf
    chance: float | None = None  # the mean return of random actions


def measure_expert(pool: Pool, expert: Expert, seeds: Seeds) -> Baseline:
    tests = seeds.test[: None if expert.cheap or not pool.simulator.batched else _TEST]
    played = play_whole(
        pool, expert, np.concatenate([validation_seeds(seeds.seed, _VALIDATION), tests]), _VALIDATION + _TEST
    )
    states, tested = (
        Dataset.unweighted(played.steps.observations, played.steps.actions),
        played.steps.episode >= _VALIDATION,
    )
    validation = Score.of(played.returns[:_VALIDATION])
    return Baseline(
        states.take(~tested).thinned(_MOST_COMPARED),
        states.take(tested).thinned(_MOST_COMPARED),
        Score.of(played.returns[_VALIDATION:], played.capped[_VALIDATION:]),
        validation.mean,
        2 * validation.standard_error,
        played.lengths[:_VALIDATION].mean(),
    )
