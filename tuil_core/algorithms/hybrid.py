"""The paper's proposal: DAgger for the first half of the rounds, then AggreVaTe from where it left off."""

from collections.abc import Iterator
from typing import Any

from tuil_core.algorithms import aggrevate, dagger
from tuil_core.algorithms.common import Candidate, Labelled, Problem, RollIn, aggregate, costs_to_go
from tuil_core.algorithms.common.aggregate import Collector
from tuil_core.algorithms.common.costs import CostsToGo
from tuil_core.base.dataset import Dataset
from tuil_core.base.settings import Settings

_STATES_PER_ROLLOUT = 10  # as in the paper preset, AggreVaTe gets a tenth of DAgger's states
_COSTS_OVER_LABELS = 10  # with equal weights, DAgger's labels hold the tree to a weak expert's flaw


def collect(problem: Problem, settings: Settings, roll_in: RollIn) -> CostsToGo:
    return costs_to_go(problem, roll_in, max(1, settings.samples // _STATES_PER_ROLLOUT), settings.cost_rollouts)


def label(problem: Problem, settings: Settings, rounds: list[Any]) -> Labelled:
    """Labels and costs have different units, so a round of costs weighs a fixed multiple of a round of labels."""
    copied = Dataset.join([part for part in rounds if isinstance(part, Dataset)])
    if not (measured := [part for part in rounds if isinstance(part, CostsToGo)]):
        return Labelled(copied)
    costed, changed = aggrevate.label(problem, settings, measured)
    costed = costed.normalised(_STATES_PER_ROLLOUT * _COSTS_OVER_LABELS)
    return Labelled(Dataset.join([copied.with_costs(problem.family.schema.actions), costed]), changed)


def candidates(problem: Problem, settings: Settings) -> Iterator[Candidate]:
    plan: list[tuple[str, Collector]] = [("dagger", dagger.collect)] * ((settings.iterations + 1) // 2)
    return aggregate(problem, settings, plan + [("aggrevate", collect)] * (settings.iterations // 2), label)
