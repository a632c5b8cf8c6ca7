"""AggreVaTe (Ross and Bagnell, 2014): fit the tree to each action's measured cost-to-go."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tuil_core.algorithms.aggregate import aggregate
from tuil_core.algorithms.costs import costs_to_go
from tuil_core.algorithms.learner import Candidate
from tuil_core.algorithms.roll_in import RollIn
from tuil_core.algorithms.viper import stakes
from tuil_core.fitting.data import Dataset
from tuil_core.task import Task

_TIE_BREAK = 1e-3


def collect(task: Task, roll_in: RollIn, count: int = 0) -> Dataset:
    """A rollout's cost is noisy, and most actions tie.

    So regrets are clipped at their median, and leaving the expert's action costs `expert_bias` mean stakes more.
    """
    probes, actions = costs_to_go(task, roll_in, count or task.settings.samples), task.schema.actions
    differs = (probes.tried != probes.labels[:, None]).reshape(*probes.costs.shape, -1).any(axis=2)
    regrets = probes.costs - probes.costs.min(axis=1, keepdims=True)
    if (bias := task.settings.expert_bias) and regrets.any():
        regrets = np.minimum(regrets, np.median(regrets[regrets > 0]))
    costs = regrets + differs * max(bias, _TIE_BREAK) * (stakes(regrets).mean() or 1e-6)
    cheapest = probes.tried[np.arange(len(costs)), costs.argmin(axis=1)]
    data = Dataset(probes.observations, cheapest, stakes(costs))
    return data if actions.continuous else replace(data, costs=costs - costs.min(axis=1, keepdims=True))


def candidates(task: Task) -> Iterator[Candidate]:
    return aggregate(task, [("aggrevate", collect)] * task.settings.iterations)
