"""VIPER (Bastani, Pu and Solar-Lezama, 2018): DAgger, with each state weighted by max Q − min Q."""

from collections.abc import Iterator

from tuil_core.algorithms import aggrevate
from tuil_core.algorithms.common import Candidate, Labelled, Problem, RollIn, aggregate, criticality
from tuil_core.algorithms.common.costs import CostsToGo
from tuil_core.algorithms.common.regrets import pooled_regrets
from tuil_core.base.dataset import Dataset
from tuil_core.base.settings import Settings


def collect(problem: Problem, settings: Settings, roll_in: RollIn) -> Dataset:
    observations, labels, values = problem.sampler.labelled(roll_in, settings.samples)
    assert values is not None
    return Dataset(observations, labels, criticality(values))


def weigh(problem: Problem, settings: Settings, rounds: list[CostsToGo]) -> Labelled:
    """For an expert without values, Q comes from rollouts. The labels are still the expert's."""
    measured = CostsToGo.join(rounds)
    weights = criticality(pooled_regrets(measured, problem.seeds.rng).means)
    return Labelled(Dataset(measured.observations, measured.labels, weights))


def candidates(problem: Problem, settings: Settings) -> Iterator[Candidate]:
    if problem.expert.has_values:
        return aggregate(problem, settings, [("viper", collect)] * settings.iterations)
    return aggregate(problem, settings, [("viper", aggrevate.collect)] * settings.iterations, weigh)
