"""Imitation at growing sizes, fitting each whole tree to the costs. It gives the search its starts."""

import math
from collections.abc import Iterator

import numpy as np

from tuil_core.algorithms.common import Candidate, Problem, RollIn
from tuil_core.algorithms.common.baseline import Baseline
from tuil_core.algorithms.common.sampling import FEWEST_EPISODES
from tuil_core.algorithms.common.validation import agreement
from tuil_core.base.dataset import Dataset
from tuil_core.base.settings import Settings
from tuil_core.base.statistics import always_earns
from tuil_core.fitting.cart import Cart
from tuil_core.fitting.reshape import refit

ALWAYS_TRIED, LARGEST_UNASKED = 15, 1_023  # nodes
_MISTAKE = 0.3
_ROWS_FITTED = 12_000


def imitate(problem: Problem, settings: Settings) -> Iterator[Candidate]:
    """DAgger, with a few rounds at each size. Without a size limit, it stops once a larger tree would not help."""
    sizes, parts = problem.family.sizes(LARGEST_UNASKED), [costed(problem, RollIn(problem.expert), settings.samples)]
    grown, best = None, [-math.inf]  # the best return before the first size, and after each
    for size in sizes:
        best.append(best[-1])
        for _ in range(_rounds(settings, last=size == sizes[-1])):
            data = Dataset.join(parts)
            grown = refit(
                Cart(problem.family.of_size(size), settings.criterion),
                data.thinned(max(_ROWS_FITTED, 100 * size)),
                grown,
            )
            tree = grown.simplified()
            parts.append(costed(problem, RollIn(tree, tree), settings.samples))
            yield Candidate(grown, "imitate", data, len(data), 0.0)
            if always_earns(returns := problem.validator.returns(tree), problem.baseline.level):
                return
            best[-1] = max(best[-1], returns.mean())
        if (
            not settings.max_nodes
            and size >= ALWAYS_TRIED
            and _large_enough(problem.baseline, best, agreement(tree, parts[-1]) or 0)
        ):
            return


def _rounds(settings: Settings, *, last: bool) -> int:
    """A size that was asked for gets all the rounds."""
    if settings.max_nodes:
        return settings.iterations if last else 1
    return max(1, settings.iterations // 3)


def _large_enough(expert: Baseline, best: list[float], agreeing: float) -> bool:
    """The tree is at the expert's level, or growing has stopped helping: just now where it is close, or for long."""
    stalled = best.count(best[-1]) - 1
    close = best[-1] >= expert.level - expert.doubt or agreeing > 0.98
    return best[-1] >= expert.level - 0.02 * abs(expert.level) or stalled > (0 if close else 5)


def costed(
    problem: Problem, roll_in: RollIn, count: int, mistake: float = _MISTAKE, episodes: int = FEWEST_EPISODES
) -> Dataset:
    """Labelled states. Any mistake costs `mistake`, beside the expert's own estimate, which has a mean of 1."""
    observations, labels, values = problem.sampler.labelled(roll_in, count, episodes)
    if values is None:
        return Dataset.unweighted(observations, labels)
    losses = (values.max(axis=1, keepdims=True) - values).astype(np.float64)
    costs = losses / (losses.mean() or 1) + mistake * (labels[:, None] != problem.family.schema.actions.choices)
    return Dataset(observations, labels, costs.max(axis=1), costs)
