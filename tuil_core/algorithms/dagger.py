"""DAgger (Ross, Gordon and Bagnell, 2011): the expert labels the states that the tree reaches."""

from collections.abc import Iterator

from tuil_core.algorithms.aggregate import aggregate
from tuil_core.algorithms.learner import Candidate
from tuil_core.algorithms.roll_in import RollIn
from tuil_core.fitting.data import Dataset
from tuil_core.task import Task


def collect(task: Task, roll_in: RollIn) -> Dataset:
    observations, labels, _ = roll_in.visit(task, task.settings.samples)
    return Dataset.unweighted(observations, labels)


def candidates(task: Task) -> Iterator[Candidate]:
    return aggregate(task, [("dagger", collect)] * task.settings.iterations)
