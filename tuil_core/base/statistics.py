"""Returns summed up, and compared."""

import math
import sys
from dataclasses import dataclass
from typing import Annotated, Self

import msgspec
import numpy as np

from tuil_core.base.arrays import Array

Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]

HARDLY_WORSE, CLEARLY_WORSE = 0.5, 1.645  # standard errors; the second is a one-sided test at 5%


@dataclass(frozen=True)
class Score:
    """`capped` counts the episodes that a time limit cut off."""

    mean: Finite
    std: Finite
    episodes: Annotated[int, msgspec.Meta(ge=1)]
    worst: Finite
    best: Finite
    capped: int = 0

    @classmethod
    def of(cls, returns: Array, capped: Array | None = None) -> Self:
        std = float(returns.std(ddof=1)) if len(returns) > 1 else 0.0
        cut = 0 if capped is None else int(capped.sum())
        return cls(float(returns.mean()), std, len(returns), float(returns.min()), float(returns.max()), cut)

    @property
    def standard_error(self) -> float:
        return self.std / math.sqrt(self.episodes)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Student interval of the mean."""
        margin = _student_975(max(1, self.episodes - 1)) * self.standard_error
        return self.mean - margin, self.mean + margin


def _student_975(freedom: int) -> float:
    """Abramowitz and Stegun 26.7.5, within 0.1%. SciPy takes longer to import than `show` takes to run."""
    if freedom <= 3:
        return (12.706, 4.303, 3.182)[freedom - 1]
    return 1.959964 + 2.372272 / freedom + 2.822499 / freedom**2 + 2.555850 / freedom**3 + 1.589534 / freedom**4


def paired_z(returns: Array, rival: Array) -> float:
    """By how many standard errors `returns` beat `rival` on the same episodes."""
    gains = Score.of(returns - rival)
    if gains.standard_error <= 1e-12 * abs(gains.mean):
        return math.copysign(math.inf, gains.mean) if gains.mean else 0.0
    return float(np.divide(gains.mean, gains.standard_error))


def always_earns(returns: Array, level: float) -> bool:
    """Whether every episode has the same return, and that is at least `level`."""
    return bool(level <= returns.min() == returns.max())


def mean_gap(first: Array, second: Array) -> float:
    """The difference of two policies' means, where one has played the other's episodes and maybe more.

    The further episodes count as far as the luck of an episode is not common to both.
    """
    if len(first) < len(second):
        return -mean_gap(second, first)
    common = first[: len(second)]
    shared = np.clip(np.mean((common - common.mean()) * second) / (common.var() or 1), 0, 1)
    return float(first.mean() + shared * (common.mean() - first.mean()) - second.mean())


def tolerated_loss(expert: Score, chance: float | None) -> float:
    """What a tree may lose and still keep the expert's return. `chance` is the return of random actions."""
    lead = abs(expert.mean if chance is None else expert.mean - chance)
    return min(0.05 * abs(expert.mean), max(0.01 * lead, 0.15 * expert.std))
