"""VIPER (Bastani, Pu and Solar-Lezama, 2018): DAgger, with each state weighted by max Q − min Q."""

from collections.abc import Iterator

from tuil_core.algorithms.common import Candidate, Problem, RollIn, aggregate, costs_to_go, criticality
from tuil_core.base.dataset import Dataset
from tuil_core.base.settings import Settings


def collect(problem: Problem, settings: Settings, roll_in: RollIn) -> Dataset:
    if not problem.expert.has_values:
        measured = costs_to_go(problem, roll_in, settings.samples, settings.cost_rollouts)
        return Dataset(measured.observations, measured.labels, criticality(measured.costs))
    observations, labels, values = problem.sampler.labelled(roll_in, settings.samples)
    assert values is not None
    return Dataset(observations, labels, criticality(values))


def candidates(problem: Problem, settings: Settings) -> Iterator[Candidate]:
    return aggregate(problem, settings, [("viper", collect)] * settings.iterations)
