"""DAgger (Ross, Gordon and Bagnell, 2011): the expert labels the states that the tree reaches."""

from collections.abc import Iterator

from tuil_core.algorithms.common import Candidate, Problem, RollIn, aggregate
from tuil_core.base.dataset import Dataset
from tuil_core.base.settings import Settings


def collect(problem: Problem, settings: Settings, roll_in: RollIn) -> Dataset:
    observations, labels, _ = problem.sampler.labelled(roll_in, settings.samples)
    return Dataset.unweighted(observations, labels)


def candidates(problem: Problem, settings: Settings) -> Iterator[Candidate]:
    return aggregate(problem, settings, [("dagger", collect)] * settings.iterations)
