"""The loop that DAgger, VIPER, AggreVaTe and the hybrid share: collect, aggregate, refit."""

from collections.abc import Callable, Iterator, Sequence

from tuil_core.algorithms.common.learner import Candidate, Learner
from tuil_core.algorithms.common.problem import Problem
from tuil_core.algorithms.common.sampling import RollIn
from tuil_core.base.dataset import Dataset
from tuil_core.base.settings import Settings

Collector = Callable[[Problem, Settings, RollIn], Dataset]


def aggregate(
    problem: Problem,
    settings: Settings,
    plan: Sequence[tuple[str, Collector]],
    join: Callable[[list[Dataset]], Dataset] = Dataset.join,
) -> Iterator[Candidate]:
    """A round for each (stage, collector) of the plan. The expert plays the first, and the newest tree the next."""
    learner, parts = Learner(problem, settings), [plan[0][1](problem, settings, RollIn(problem.expert))]
    for number, (stage, _) in enumerate(plan, start=1):
        data = join(parts)
        grown = learner.fit(data)
        if number < len(plan):  # before the yield, so that validation can share this batch
            roll_in = RollIn.of(grown.simplified(), problem.expert, settings.beta**number)
            parts.append(plan[number][1](problem, settings, roll_in))
        yield Candidate(grown, stage, data, len(data), number / len(plan))
