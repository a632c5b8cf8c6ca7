"""VIPER (Bastani, Pu and Solar-Lezama, 2018): DAgger, with each state weighted by max Q − min Q."""

from collections.abc import Iterator

import numpy as np

from tuil_core.algorithms.aggregate import aggregate
from tuil_core.algorithms.costs import costs_to_go
from tuil_core.algorithms.learner import Candidate
from tuil_core.algorithms.roll_in import RollIn
from tuil_core.fitting.data import Dataset
from tuil_core.schema import Array
from tuil_core.task import Task


def stakes(values: Array) -> Array:
    """What the worst action loses in each state, from values or costs (states, actions)."""
    return np.asarray(np.ptp(np.asfortranarray(values), axis=1), dtype=np.float64)


def collect(task: Task, roll_in: RollIn) -> Dataset:
    if not task.expert.has_values:
        probes = costs_to_go(task, roll_in, task.settings.samples)
        return Dataset(probes.observations, probes.labels, stakes(probes.costs))
    observations, labels, values = roll_in.visit(task, task.settings.samples)
    assert values is not None
    return Dataset(observations, labels, stakes(values))


def candidates(task: Task) -> Iterator[Candidate]:
    return aggregate(task, [("viper", collect)] * task.settings.iterations)
