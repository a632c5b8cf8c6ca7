"""The loop that DAgger, VIPER, AggreVaTe and the hybrid share: collect, aggregate, refit."""

from collections.abc import Callable, Iterator, Sequence

from tuil_core.algorithms.learner import Candidate, Learner
from tuil_core.algorithms.roll_in import RollIn
from tuil_core.fitting.data import Dataset
from tuil_core.task import Task

Collector = Callable[[Task, RollIn], Dataset]


def aggregate(
    task: Task, plan: Sequence[tuple[str, Collector]], join: Callable[[list[Dataset]], Dataset] = Dataset.join
) -> Iterator[Candidate]:
    """A round for each (stage, collector) of the plan. The expert drives the first, and the newest tree the next."""
    learner, parts = Learner(task), [plan[0][1](task, RollIn())]
    for number, (stage, _) in enumerate(plan, start=1):
        data = join(parts)
        grown = learner.fit(data)
        if number < len(plan):  # before the yield, so that validation can share this batch
            parts.append(plan[number][1](task, RollIn(grown.simplified(), task.settings.beta**number)))
        yield Candidate(grown, stage, data, len(data), number / len(plan))
