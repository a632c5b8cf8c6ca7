"""Weights that turn cloning a log into learning from its better behaviour.

Where the better episodes act differently from the worse, each episode is weighted by its return's advantage over
its start (Hong et al., 2023). Otherwise each step is also weighted by its action's advantage (Peng et al., 2019).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tuil_core.base.arrays import Array, scales
from tuil_core.base.dataset import Dataset
from tuil_core.base.schema import Schema

_TEMPERATURE = 0.1  # as a share of the range of the episodes' advantages
_STEP_TEMPERATURE = 0.3  # in standard deviations of the steps' advantages
_DISCOUNT, _LAMBDA = 0.99, 0.8
_BRIEF = 5  # in episodes shorter than this, a return says more about luck than about behaviour
_GAP, _STANDARD_ERRORS = 0.1, 3  # in agreement, between the better episodes and the worse
_JUDGED_ROWS, _FITTED_ROWS, _FITTED_STARTS = 4_000, 100_000, 2_000
_SAME_STATE = 0.01  # in standard deviations
_INDEPENDENT = 0.2  # the correlation of consecutive states below which a table's rows are separate decisions


@dataclass(frozen=True)
class Log:
    """Each episode's rows stand together and in time, and `episodes` numbers them from 0."""

    schema: Schema
    data: Dataset
    episodes: Array
    rewards: Array

    @cached_property
    def returns(self) -> Array:
        return np.bincount(self.episodes, self.rewards)

    @cached_property
    def lengths(self) -> Array:
        return np.bincount(self.episodes)

    @cached_property
    def firsts(self) -> Array:
        return np.asarray(np.cumsum(self.lengths) - self.lengths)

    @cached_property
    def episode_weights(self) -> Array:
        """Exponential in the advantage, and 1 for the best twentieth, so that a few lucky episodes cannot rule."""
        advantages = self.returns - _expected_returns(self.data.observations[self.firsts], self.returns)
        ends = [np.quantile(advantages, (0.05, 0.95), weights=by, method="inverted_cdf") for by in (None, self.lengths)]
        low, high = np.min(ends), np.max(ends)
        return np.asarray(np.exp(np.minimum(0, advantages - high) / (_TEMPERATURE * (high - low) or 1)))

    @cached_property
    def is_mixed(self) -> bool:
        """Whether the better episodes and the worse act clearly differently in states that both visit."""
        if not np.ptp(self.returns):
            return False
        rng, weights = np.random.default_rng(0), self.episode_weights[self.episodes]
        good, bad = (rng.permutation(np.flatnonzero(rows))[:_JUDGED_ROWS] for rows in (weights > 0.3, weights < 0.01))
        return min(len(good), len(bad)) > 1 and (self._disagree(good, bad) or self._disagree(bad, good))

    def _disagree(self, own: Array, other: Array) -> bool:
        """Whether rows agree less with their nearest among the others than among their own, though it is no farther."""
        from sklearn.metrics import pairwise_distances_argmin_min as nearest

        observations, labels = self.data.observations, self.data.labels
        asked, own = np.array_split(np.sort(own), 2)  # apart in time, since a row is so like the next
        centre, scale = observations[own].mean(axis=0), scales(observations[np.concatenate([own, other])])
        states = [(observations[rows] - centre) / scale for rows in (asked, own, other)]
        (alike, near), (unlike, far) = nearest(states[0], states[1]), nearest(states[0], states[2])
        agreed = [self.schema.actions.agree(labels[asked], labels[rows]) for rows in (own[alike], other[unlike])]
        gaps = (1.0 * agreed[0] - agreed[1])[far <= near + _SAME_STATE]
        return len(gaps) > 1 and bool(
            gaps.mean() > max(_GAP, _STANDARD_ERRORS / np.sqrt(len(gaps)) * (gaps.std() or 1))
        )

    @property
    def by_episodes(self) -> bool:
        """Whether whole episodes are enough to weigh."""
        return self.lengths.mean() >= _BRIEF and self.is_mixed

    def weighted(self) -> Dataset:
        weights = np.ones(len(self.data)) if self.by_episodes else self._step_weights()
        if self.lengths.mean() >= _BRIEF:
            weights = weights * self.episode_weights[self.episodes] ** (1 if self.by_episodes else 0.25)
        return replace(self.data, weights=weights / weights.max())

    def _step_weights(self) -> Array:
        """Exponential in each action's expected advantage, from generalised advantage estimation."""
        steps = np.arange(len(self.data)) - self.firsts[self.episodes]
        states = np.column_stack([self.data.observations, steps])  # near a time limit, less is left to earn
        going = np.append(np.diff(self.episodes) == 0, False)
        values = _regression(states, _discounted(self.rewards, going, _DISCOUNT))
        for _ in range(3 if going.any() else 1):
            errors = self.rewards + _DISCOUNT * going * np.roll(values, -1) - values
            noisy = _discounted(errors, going, _DISCOUNT * _LAMBDA)
            values = _regression(states, values + noisy) if going.any() else values
        expected = _regression(np.column_stack([self.data.observations, self.data.labels]), noisy)
        advantages = expected - _regression(self.data.observations, expected)
        temperature = max(_STEP_TEMPERATURE * advantages.std(), 0.02 * noisy.std()) or 1
        return np.asarray(np.exp(np.clip(advantages / temperature, -10, 3)))


def unmarked_episodes(observations: Array) -> Array:
    """For a log that marks no episodes: one long one if each state follows from the last, and else one for each row."""
    scaled = (observations[:_FITTED_ROWS] - observations[:_FITTED_ROWS].mean(axis=0)) / scales(
        observations[:_FITTED_ROWS]
    )
    correlation = np.abs((scaled[1:] * scaled[:-1]).mean(axis=0)).max() if len(scaled) > 1 else 0
    chance = 4 / np.sqrt(len(scaled))
    return np.arange(len(observations)) * int(correlation < max(_INDEPENDENT, chance))


def _expected_returns(starts: Array, returns: Array) -> Array:
    """What each start alone predicts. That counts only as far as it holds for episodes left out of its fit."""
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import KFold

    expected = np.full(len(returns), returns.mean())
    models: list[Any] = [LinearRegression(), ExtraTreesRegressor(8, min_samples_leaf=3, random_state=0)]
    for model in models if len(returns) >= 20 else ():
        left, predicted = returns - expected, np.zeros(len(returns))
        for fitted, held in KFold(5, shuffle=True, random_state=0).split(starts):
            fitted = fitted[:: 1 + len(fitted) // _FITTED_STARTS]
            predicted[held] = model.fit(starts[fitted], left[fitted]).predict(starts[held])
        predicted -= predicted.mean()
        if predicted @ left > _STANDARD_ERRORS * np.linalg.norm(predicted) * left.std():
            expected += predicted * (predicted @ left) / (predicted @ predicted)
    return expected


def _regression(inputs: Array, targets: Array) -> Array:
    from sklearn.ensemble import HistGradientBoostingRegressor

    rows = np.random.default_rng(0).permutation(len(targets))[:_FITTED_ROWS]
    model = HistGradientBoostingRegressor(
        learning_rate=0.2, max_iter=60, early_stopping=len(rows) > 200, random_state=0
    )
    return np.asarray(model.fit(inputs[rows], targets[rows]).predict(inputs))


def _discounted(values: Array, going: Array, factor: float) -> Array:
    """Each value plus the discounted ones after it in its episode, summed over spans that double."""
    sums, carried, span = values.copy(), factor * going, 1
    while carried.max() > 1e-9:
        sums[:-span] += carried[:-span] * sums[span:]
        carried, span = carried * np.roll(carried, -span), 2 * span
    return sums
