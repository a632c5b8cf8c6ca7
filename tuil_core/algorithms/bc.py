"""Behavioural cloning: one fit, on the expert's own episodes or on recordings."""

from collections.abc import Iterator

from tuil_core.algorithms.common import Candidate, Learner, Problem
from tuil_core.base.dataset import Dataset
from tuil_core.base.settings import Settings
from tuil_core.fitting.condense import condensed


def demonstrations(problem: Problem, settings: Settings) -> Dataset:
    """The recordings, or as many of the expert's own states as all the rounds would add."""
    if settings.demos:
        return problem.demos
    return problem.sampler.behaviour(problem.expert, settings.iterations * settings.samples)


def candidates(problem: Problem, settings: Settings) -> Iterator[Candidate]:
    data = demonstrations(problem, settings)
    learner = Learner(problem, settings)
    yield Candidate(learner.fit(condensed(data, learner.cart) if settings.demos else data), "bc", data, len(data), 1.0)
