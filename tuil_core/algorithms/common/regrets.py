"""One rollout says little about an action, so its regret is averaged over similar states, with a standard error."""

import math
from typing import NamedTuple

import numpy as np

from tuil_core.algorithms.common.costs import CostsToGo
from tuil_core.base.arrays import Array, scales

_NEIGHBOURS = 48
_STATES_PER_CENTRE = 8  # this many share one search for neighbours, which would otherwise rival the rollouts in time


class Regrets(NamedTuple):
    """What each action costs more than the expert's own (states, K). `repeated` states were measured more than once."""

    means: Array
    errors: Array
    repeated: Array


def pooled_regrets(measured: CostsToGo, rng: np.random.Generator) -> Regrets:
    """A repeated state has evidence of its own. Any other borrows from the nearest with the same expert action."""
    own = measured.deviates.argmin(axis=1)
    regrets = measured.costs - np.take_along_axis(measured.costs, own[:, None], axis=1)
    states = measured.observations / scales(measured.observations)
    means, errors, repeated = np.empty_like(regrets), np.empty_like(regrets), np.empty(len(own), dtype=bool)
    for action in np.unique(own):
        rows = np.flatnonzero(own == action)
        means[rows], errors[rows], repeated[rows] = _over_repeats(states[rows], regrets[rows])
        if (once := ~repeated[rows]).any():
            nearby = _over_neighbours(states[rows], regrets[rows], rng)
            means[rows[once]], errors[rows[once]] = (estimate[once] for estimate in nearby)
    return Regrets(means, errors, repeated)


def _over_repeats(states: Array, regrets: Array) -> Regrets:
    """For each row, over all the rows with that very state."""
    keys = np.ascontiguousarray(states).view(f"V{states[0].nbytes}").ravel()
    _, state, counts = np.unique(keys, return_inverse=True, return_counts=True)
    visits = counts[state, None]

    def average(values: Array) -> Array:
        return np.asarray(np.column_stack([np.bincount(state, column) for column in values.T])[state] / visits)

    means = average(regrets)
    return Regrets(means, np.sqrt(average((regrets - means) ** 2) / np.maximum(visits - 1, 1)), visits.ravel() > 1)


def _over_neighbours(states: Array, regrets: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """For each row, the mean and its standard error over the neighbours of the nearest of some random centres."""
    from scipy.spatial import KDTree

    count = min(_NEIGHBOURS, len(states))
    centres = rng.permutation(states)[::_STATES_PER_CENTRE]
    pools = regrets[KDTree(states).query(centres, count)[1].reshape(-1, count)]
    nearest = KDTree(centres).query(states)[1]
    return pools.mean(axis=1)[nearest], pools.std(axis=1)[nearest] / math.sqrt(max(count - 1, 1))
