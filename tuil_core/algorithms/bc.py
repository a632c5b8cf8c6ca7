"""Behavioural cloning: one fit, on the expert's own episodes or on recordings."""

from collections.abc import Iterator

from tuil_core.algorithms.learner import Candidate, Learner
from tuil_core.fitting.data import Dataset
from tuil_core.task import Task
from tuil_core.workers import by_expert


def demonstrations(task: Task, rounds: int = 0) -> Dataset:
    """The recordings, or as many of the expert's own states as that many rounds add: by default all of them."""
    if task.settings.demos:
        return task.demos
    observations, actions, _ = task.visit(by_expert, (rounds or task.settings.iterations) * task.settings.samples)
    return Dataset.unweighted(observations, actions)


def candidates(task: Task) -> Iterator[Candidate]:
    data = demonstrations(task)
    yield Candidate(Learner(task).fit(data), "bc", data, len(data), 1.0)
