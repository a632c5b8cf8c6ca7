"""AggreVaTe (Ross and Bagnell, 2014): fit the tree to each action's measured cost-to-go."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tuil_core.algorithms.common import Candidate, Problem, RollIn, aggregate, costs_to_go, criticality
from tuil_core.base.dataset import Dataset
from tuil_core.base.settings import Settings

_TIE_BREAK = 1e-3


def collect(problem: Problem, settings: Settings, roll_in: RollIn, count: int = 0) -> Dataset:
    """A rollout's cost is noisy, and most actions tie.

    So regrets are clipped at their median, and leaving the expert's action costs `expert_bias` mean stakes more.
    """
    measured = costs_to_go(problem, roll_in, count or settings.samples, settings.cost_rollouts)
    actions = problem.family.schema.actions
    differs = (measured.tried != measured.labels[:, None]).reshape(*measured.costs.shape, -1).any(axis=2)
    regrets = measured.costs - measured.costs.min(axis=1, keepdims=True)
    if (bias := settings.expert_bias) and regrets.any():
        regrets = np.minimum(regrets, np.median(regrets[regrets > 0]))
    costs = regrets + differs * max(bias, _TIE_BREAK) * (criticality(regrets).mean() or 1e-6)
    cheapest = measured.tried[np.arange(len(costs)), costs.argmin(axis=1)]
    data = Dataset(measured.observations, cheapest, criticality(costs))
    return data if actions.continuous else replace(data, costs=costs - costs.min(axis=1, keepdims=True))


def candidates(problem: Problem, settings: Settings) -> Iterator[Candidate]:
    return aggregate(problem, settings, [("aggrevate", collect)] * settings.iterations)
