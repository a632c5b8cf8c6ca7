"""The loop that DAgger, VIPER, AggreVaTe and the hybrid share: collect, aggregate, refit."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from tuil_core.algorithms.common.learner import Candidate, Learner
from tuil_core.algorithms.common.problem import Problem
from tuil_core.algorithms.common.sampling import RollIn
from tuil_core.base.dataset import Dataset
from tuil_core.base.settings import Settings

Collector = Callable[[Problem, Settings, RollIn], Any]


class Labelled(NamedTuple):
    """What a tree is fitted to, and the share of its labels that measured costs changed from the expert's action."""

    data: Dataset
    changed: float | None = None


def _as_collected(problem: Problem, settings: Settings, rounds: list[Dataset]) -> Labelled:
    return Labelled(Dataset.join(rounds))


def aggregate(
    problem: Problem,
    settings: Settings,
    plan: Sequence[tuple[str, Collector]],
    label: Callable[[Problem, Settings, list[Any]], Labelled] = _as_collected,
) -> Iterator[Candidate]:
    """A round for each (stage, collector) of the plan. The expert plays the first, and the newest tree the next."""
    learner, rounds = Learner(problem, settings), [plan[0][1](problem, settings, RollIn(problem.expert))]
    for number, (stage, _) in enumerate(plan, start=1):
        data, changed = label(problem, settings, rounds)
        grown = learner.fit(data)
        if number < len(plan):  # before the yield, so that validation can share this batch
            roll_in = RollIn.of(grown.simplified(), problem.expert, settings.beta**number)
            rounds.append(plan[number][1](problem, settings, roll_in))
        yield Candidate(grown, stage, data, len(data), number / len(plan), changed_labels=changed)
