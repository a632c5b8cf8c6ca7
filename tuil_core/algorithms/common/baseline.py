"""What trees are measured against: the expert's return, and its actions in its own states."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from tuil_core.algorithms.common.sampling import Sampler
from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.seeds import Seeds, validation_seeds
from tuil_core.base.statistics import Score
from tuil_core.envs.horizon import play_whole
from tuil_core.envs.pool import Pool
from tuil_core.experts.expert import Expert

_VALIDATION, _TEST = 20, 100  # episodes behind the agreement figures
_CLOSER_STEPS = 60_000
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
    returns: Array = field(default_factory=lambda: np.zeros(0))  # on validation episodes, after a closer look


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


def looked_at_closer(baseline: Baseline, sampler: Sampler, seeds: Seeds) -> Baseline:
    """With the expert's returns and states from all the validation episodes, or from more where they are cheap."""
    assert sampler.expert is not None
    count = max(len(seeds.validation), sampler.cheap_episodes(_CLOSER_STEPS))
    played = sampler.pool.play(sampler.expert, validation_seeds(seeds.seed, count), record=count)
    rows = Dataset.unweighted(played.steps.observations, played.steps.actions).thinned(_MOST_COMPARED)
    return replace(baseline, validation_rows=rows, returns=played.returns)
