"""The paper's proposal: DAgger for the first half of the rounds, then AggreVaTe from where it left off."""

from collections.abc import Iterator
from functools import partial

from tuil_core.algorithms import aggrevate, dagger
from tuil_core.algorithms.common import Candidate, Problem, aggregate
from tuil_core.algorithms.common.aggregate import Collector
from tuil_core.base.dataset import Dataset
from tuil_core.base.settings import Settings

_STATES_PER_ROLLOUT = 10  # as in the paper preset, AggreVaTe gets a tenth of DAgger's states


def candidates(problem: Problem, settings: Settings) -> Iterator[Candidate]:
    rounds, actions = settings.iterations, problem.family.schema.actions
    first = (rounds + 1) // 2
    by_cost = partial(aggrevate.collect, count=max(1, settings.samples // _STATES_PER_ROLLOUT))

    def join(parts: list[Dataset]) -> Dataset:
        """Labels and costs have different units, so each round of costs weighs as much as a round of labels."""
        labelled = Dataset.join(parts[:first])
        if len(parts) <= first:
            return labelled
        costed = Dataset.join(parts[first:]).normalised(_STATES_PER_ROLLOUT)
        return Dataset.join([labelled.with_costs(actions), costed])

    plan: list[tuple[str, Collector]] = [("dagger", dagger.collect)] * first
    return aggregate(problem, settings, plan + [("aggrevate", by_cost)] * (rounds - first), join)
