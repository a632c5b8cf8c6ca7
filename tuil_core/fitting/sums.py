"""Weighted sums that separate the rows which gain by passing a test from those which lose, with ever fewer terms."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tuil_core.base.arrays import Array, scales
from tuil_core.tree import Terms, TreeFamily, float32

_MOST_ROWS = 2_500
_RIDGE = 2e-6  # on the slopes of standardised features, against a mean loss
_STEPS, _STEPS_AFTER_A_DROP = 6, 2


def separating_sums(observations: Array, gains: Array, family: TreeFamily) -> Iterator[Terms]:
    """Logistic regression gives a start, and a bounded loss then stops hopeless rows from bending the boundary.

    Terms are dropped as in Optimal Brain Surgeon (Hassibi and Stork, 1993): the others make up for each one.
    """
    rows = slice(None, None, 1 + len(gains) // _MOST_ROWS)
    observations, gains = observations[rows].astype(np.float64), gains[rows]
    spread, features = scales(observations), np.flatnonzero(np.ptp(observations, axis=0) * family.summable)
    if gains.min() > 0 or gains.max() < 0 or len(features) < 2:
        return
    standard = ((observations - observations.mean(axis=0)) / spread).T[features]
    sides = _Sides(np.vstack([standard, np.ones(len(gains))]) * -np.sign(gains), np.abs(gains) / np.abs(gains).sum())
    slopes, _ = replace(sides, bounded=False).descend(np.zeros(len(features) + 1), _STEPS)
    slopes, inverse = sides.descend(slopes, _STEPS)
    while True:
        if len(features) <= family.max_terms and slopes[:-1].all():
            weights = slopes[:-1] / spread[features]
            weights /= abs(weights[np.abs(slopes[:-1]).argmax()])
            yield tuple(zip(features.tolist(), map(float32, weights), strict=True))
        if len(features) == 2:
            return
        for _ in range(int(np.clip(len(features) - family.max_terms, 1, 1 + len(features) // 4))):
            weakest = int((slopes**2 / inverse.diagonal())[:-1].argmin())
            kept, shares = np.arange(len(slopes)) != weakest, inverse[weakest] / inverse[weakest, weakest]
            slopes = (slopes - shares * slopes[weakest])[kept]
            inverse = (inverse - np.outer(shares, inverse[weakest]))[np.ix_(kept, kept)]
            features, sides = features[kept[:-1]], replace(sides, signed=sides.signed[kept])
        slopes, inverse = sides.descend(slopes, _STEPS_AFTER_A_DROP)


@dataclass(frozen=True)
class _Sides:
    """`signed` is (features and a constant, rows), such that good slopes give each row a positive sum."""

    signed: Array
    weights: Array
    bounded: bool = True  # the loss is the squared chance of the wrong side, not the log loss

    def loss(self, slopes: Array) -> tuple[float, Array]:
        wrong = 0.5 - 0.5 * np.tanh(0.5 * (slopes @ self.signed))
        losses = wrong * wrong if self.bounded else -np.log(1 + 1e-12 - wrong)
        return self.weights @ losses + _RIDGE * (slopes @ slopes) / 2, wrong

    def descend(self, slopes: Array, steps: int) -> tuple[Array, Array]:
        """Gauss-Newton steps. Gives the slopes and the inverse of the curvature."""
        now, wrong = self.loss(slopes)
        for _ in range(steps):
            change = wrong * (1 - wrong)
            pull, bend = (2 * wrong * change, 2 * change * change) if self.bounded else (wrong, change)
            curvature = (self.signed * (self.weights * bend)) @ self.signed.T + _RIDGE * np.eye(len(slopes))
            step = (inverse := np.linalg.inv(curvature)) @ (self.signed @ (self.weights * pull) - _RIDGE * slopes)
            for size in (1, 0.3, 0.1):
                if (tried := self.loss(slopes + size * step))[0] < now:
                    slopes, (now, wrong) = slopes + size * step, tried
                    break
            else:
                break
        return slopes, inverse
