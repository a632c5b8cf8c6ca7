"""Weights that turn cloning a log into learning from its better behaviour.

Where the better episodes act differently from the worse, each episode is weighted by its return's advantage over
its start (Hong et al., 2023). Otherwise each step is also weighted by its action's advantage (Peng et al., 2019).
"""

from collections.abc import Callable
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
_BETTER, _WORSE = 0.3, 0.005  # episodes' weights
_GAP, _WIDE_GAP = 0.1, 0.35  # in agreement between those: in states that both visit, and in any
_STANDARD_ERRORS = 3
_EXPLORING = 0.03  # the share of close states with different actions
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
        """Whether the better episodes and the worse clearly act differently."""
        rng, weights = np.random.default_rng(0), self.episode_weights[self.episodes]
        parts = weights > _BETTER, weights < _WORSE
        good, bad = (np.sort(rng.permutation(np.flatnonzero(rows))[:_JUDGED_ROWS]) for rows in parts)
        if min(len(good), len(bad)) < 2:
            return False
        asked, own = np.array_split(good, 2)  # apart in time, since a row is so like the next
        gap = self._nearest(asked, own)[0].mean() - self._nearest(bad, own)[0].mean()
        return bool(gap > _WIDE_GAP) or self._differ_nearby(good, bad) or self._differ_nearby(bad, good)

    @cached_property
    def explores(self) -> bool:
        """Whether like states get different actions. If not, the rewards cannot say that another would be better."""
        if len(rows := np.sort(np.random.default_rng(0).permutation(len(self.data))[:_JUDGED_ROWS])) < 2:
            return False
        agreed, distances = self._nearest(*np.array_split(rows, 2))
        return bool(1 - agreed[distances <= np.quantile(distances, 0.25)].mean() > _EXPLORING)

    def _differ_nearby(self, rows: Array, others: Array) -> bool:
        """Whether rows agree less with their nearest among the others than among their own, though it is no farther."""
        asked, own = np.array_split(rows, 2)
        (alike, near), (unlike, far) = self._nearest(asked, own), self._nearest(asked, others)
        gaps = (alike - unlike)[far <= near + _SAME_STATE]
        return len(gaps) > 1 and bool(gaps.mean() > max(_GAP, _STANDARD_ERRORS * (gaps.std() or 1) / len(gaps) ** 0.5))

    def _nearest(self, rows: Array, others: Array) -> tuple[Array, Array]:
        """For each row, 1 if the nearest of the others has its action, and how far away that one is."""
        from sklearn.metrics import pairwise_distances_argmin_min

        observations, labels = self.data.observations, self.data.labels
        centre, scale = observations[rows].mean(axis=0), scales(observations[:: 1 + len(labels) // _JUDGED_ROWS])
        found, distances = pairwise_distances_argmin_min(
            *((observations[at] - centre) / scale for at in (rows, others))
        )
        return 1.0 * self.schema.actions.agree(labels[rows], labels[others[found]]), distances

    @property
    def by_episodes(self) -> bool:
        """Whether whole episodes are enough to weigh."""
        return self.lengths.mean() >= _BRIEF and self.is_mixed

    def weighted(self) -> Dataset:
        if self.by_episodes:  # however light, the worst episodes would fill the gaps between the better ones' states
            weights = np.where(self.episode_weights < _WORSE, 0, self.episode_weights)[self.episodes]
        elif self.lengths.mean() >= _BRIEF:
            weights = self._step_weights() * self.episode_weights[self.episodes] ** 0.25
        else:
            weights = self._step_weights()
        return replace(self.data, weights=weights / weights.max())

    def _step_weights(self) -> Array:
        """Exponential in each action's expected advantage, from generalised advantage estimation."""
        turns = np.random.default_rng(0).permutation(len(self.lengths))[self.episodes]
        rows = np.argsort(turns, kind="stable")[:_FITTED_ROWS]  # whole episodes, but for the last
        episodes, rewards, observations = self.episodes[rows], self.rewards[rows], self.data.observations[rows]
        states = np.column_stack([observations, rows - self.firsts[episodes]])  # near a time limit, less is left
        going = np.append(np.diff(episodes) == 0, False)
        values = _regression(states, _discounted(rewards, going, _DISCOUNT))(states)
        for _ in range(3 if going.any() else 1):
            errors = rewards + _DISCOUNT * going * np.roll(values, -1) - values
            noisy = _discounted(errors, going, _DISCOUNT * _LAMBDA)
            values = _regression(states, values + noisy)(states) if going.any() else values
        choices = np.column_stack([self.data.observations, self.data.labels])
        expected = _regression(choices[rows], noisy)(choices)
        advantages = expected - _regression(observations, expected[rows])(self.data.observations)
        temperature = max(_STEP_TEMPERATURE * advantages.std(), 0.02 * noisy.std()) or 1
        return np.asarray(np.exp(np.clip(advantages / temperature, -10, 3)))


def unmarked_episodes(observations: Array) -> Array:
    """For a log that marks no episodes: one long one if each state follows from the last, and else one for each row."""
    first = observations[:_FITTED_ROWS]
    scaled = (first - first.mean(axis=0)) / scales(first)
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


def _regression(inputs: Array, targets: Array) -> Callable[[Array], Array]:
    from sklearn.ensemble import HistGradientBoostingRegressor

    stops = len(targets) > 200
    model = HistGradientBoostingRegressor(learning_rate=0.2, max_iter=60, early_stopping=stops, random_state=0)
    predict: Callable[[Array], Array] = model.fit(inputs, targets).predict
    return predict


def _discounted(values: Array, going: Array, factor: float) -> Array:
    """Each value plus the discounted ones after it in its episode, summed over spans that double."""
    sums, carried, span = values.copy(), factor * going, 1
    while carried.max() > 1e-9:
        sums[:-span] += carried[:-span] * sums[span:]
        carried, span = carried * np.roll(carried, -span), 2 * span
    return sums
