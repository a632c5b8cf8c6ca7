"""AggreVaTe (Ross and Bagnell, 2014): fit the tree to each action's measured cost-to-go."""

from collections.abc import Iterator

import numpy as np

from tuil_core.algorithms.common import Candidate, Labelled, Problem, RollIn, aggregate, costs_to_go, criticality
from tuil_core.algorithms.common.costs import CostsToGo
from tuil_core.algorithms.common.regrets import Regrets, pooled_regrets
from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.settings import Settings

# By how many standard errors an action must beat the expert's. The rounds take turns, and validation picks among them.
_CAUTIONS = (2.0, 0.5, 1.0)
_TIE_MARGIN = 0.03  # what breaks a tie, as a share of the mean regret
_LEAST_BIAS = 1e-3


def collect(problem: Problem, settings: Settings, roll_in: RollIn) -> CostsToGo:
    return costs_to_go(problem, roll_in, settings.samples, settings.cost_rollouts)


def label(problem: Problem, settings: Settings, rounds: list[CostsToGo]) -> Labelled:
    """Every state so far with its cheapest action, weighted by what a mistake there costs."""
    measured = CostsToGo.join(rounds)
    if isinstance(bias := settings.expert_bias, str):
        caution = _CAUTIONS[(len(rounds) - 1) % len(_CAUTIONS)]
        costs = _upper_bounds(pooled_regrets(measured, problem.seeds.rng), measured.deviates, caution)
    else:
        costs = np.concatenate([_biased(part, bias) for part in rounds])
    cheapest = np.arange(len(costs)), costs.argmin(axis=1)
    losses = None if problem.family.schema.actions.continuous else costs - costs[cheapest][:, None]
    data = Dataset(measured.observations, measured.tried[cheapest], criticality(costs), losses)
    return Labelled(data, float(measured.deviates[cheapest].mean()))


def _upper_bounds(regrets: Regrets, deviates: Array, caution: float) -> Array:
    """An upper confidence bound on each action's regret, in which a tie goes to the expert.

    But a better route may begin with steps that gain nothing. So the boldest rounds take the other action where every
    measurement of a repeated state found it exactly as good.
    """
    means, errors, repeated = regrets
    bounds = (means + caution * errors) * deviates
    explored = (caution == min(_CAUTIONS)) & repeated[:, None] & (means == 0) & (errors == 0)
    margin = _TIE_MARGIN * np.abs(means).mean() or 1e-6
    return np.asarray(bounds + margin * deviates * np.where(explored, -1, bounds >= 0))


def _biased(measured: CostsToGo, bias: float) -> Array:
    """Regrets clipped at their median, and `bias` mean criticalities more for leaving the expert. With 0, raw."""
    regrets = measured.costs - measured.costs.min(axis=1, keepdims=True)
    if bias and regrets.any():
        regrets = np.minimum(regrets, np.median(regrets[regrets > 0]))
    return np.asarray(regrets + measured.deviates * max(bias, _LEAST_BIAS) * (criticality(regrets).mean() or 1e-6))


def candidates(problem: Problem, settings: Settings) -> Iterator[Candidate]:
    return aggregate(problem, settings, [("aggrevate", collect)] * settings.iterations, label)
