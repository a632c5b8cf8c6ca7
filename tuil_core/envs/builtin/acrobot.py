"""Acrobot (Sutton, 1996), with one Runge-Kutta step of 0.2 s. Both links have mass, length and inertia 1.

A step takes over a hundred NumPy calls, and a few episodes last five times as long as the rest. So the same
equations also run on plain floats, an episode at a time. In float64 both ways give the same bits.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter, itemgetter
from types import SimpleNamespace
from typing import Any

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.envs.builtin.equations import Equations, constants

_NARROW = 12  # episodes, up to which floats are faster

# The two joints' values travel as a pair: two rows of an array, or the two parts of a complex number.
_FLOATS = SimpleNamespace(
    sin=math.sin, cos=math.cos, rint=round, least=min, most=max, pair=complex, parts=attrgetter("real", "imag")
)
_ROWS = SimpleNamespace(
    sin=np.sin,
    cos=np.cos,
    rint=np.rint,
    least=np.minimum,
    most=np.maximum,
    pair=lambda *rows: np.array(rows),
    parts=itemgetter(0, 1),
)


class Acrobot(Equations):
    start_low, start_high = (-0.1,) * 4, (0.1,) * 4

    def start_states(self, seeds: Array) -> Array:
        return super().start_states(seeds).astype(np.float32)

    def observe(self, state: Array) -> Array:
        observations = np.empty((6, state.shape[1]), dtype=np.float32)
        observations[0:4:2], observations[1:4:2], observations[4:] = np.cos(state[:2]), np.sin(state[:2]), state[2:]
        return observations.T

    def advance(self, state: Array, actions: Array) -> tuple[Array, Array, Array]:
        if len(actions) > _NARROW:
            *rows, above = _step_for(state.dtype)(state[:2], state[2:], actions.astype(state.dtype))
            state = np.array(rows)
        else:
            rows = state.tolist()
            steps = map(_step_for(None), map(complex, *rows[:2]), map(complex, *rows[2:]), actions.tolist())
            results = np.array(list(steps), dtype=state.dtype).T
            state, above = results[:4], results[4].astype(bool)
        return state, above - 1.0, above


@cache
def _step_for(dtype: np.dtype[Any] | None) -> Callable[[Any, Any, Any], tuple[Any, ...]]:
    """The step for rows of this type, or for floats."""
    kind, numbers = _FLOATS if dtype is None else _ROWS, partial(constants, dtype)
    sin, cos, pair, parts = kind.sin, kind.cos, kind.pair, kind.parts
    upper_weight, lower_weight, upper_inertia, per_lower_inertia = numbers((29.4, 9.8, 4.5, 1 / 2.5))
    one, half_step, whole_step, sixth, turn, per_turn = numbers((1.0, 0.1, 0.2, 0.2 / 6, math.tau, 1 / math.tau))
    limits = [numbers((-fastest, fastest)) for fastest in (4 * math.pi, 9 * math.pi)]

    def accelerations(angles: Any, spins: Any, torque: Any) -> Any:
        """Lagrange's equations in each link's angle from the vertical. All inertias and moments are doubled."""
        (shoulder, elbow), (upper_spin, elbow_spin) = parts(angles), parts(spins)
        coupling, lever, lower_spin = cos(elbow), sin(elbow), upper_spin + elbow_spin
        upper = lever * lower_spin * lower_spin - upper_weight * sin(shoulder) - torque
        lower = torque - lever * upper_spin * upper_spin - lower_weight * sin(shoulder + elbow)
        ratio = per_lower_inertia * coupling
        of_shoulder = (upper - ratio * lower) / (upper_inertia - ratio * coupling)
        return pair(of_shoulder, per_lower_inertia * lower - (ratio + one) * of_shoulder)

    def step(angles: Any, spins: Any, action: Any) -> tuple[Any, ...]:
        """The four state variables, and whether the tip is above the bar."""
        torque = (push := action - one) + push
        first = accelerations(angles, spins, torque)
        second = accelerations(angles + half_step * spins, early := spins + half_step * first, torque)
        third = accelerations(angles + half_step * early, middle := spins + half_step * second, torque)
        fourth = accelerations(angles + whole_step * middle, late := spins + whole_step * third, torque)
        middle, second = early + middle, second + third
        angles = parts(angles + sixth * (spins + middle + middle + late))
        spins = parts(spins + sixth * (first + second + second + fourth))
        shoulder = angles[0] - turn * kind.rint(angles[0] * per_turn)
        elbow = angles[1] - turn * kind.rint(angles[1] * per_turn)
        return (
            shoulder,
            elbow,
            kind.least(kind.most(spins[0], limits[0][0]), limits[0][1]),
            kind.least(kind.most(spins[1], limits[1][0]), limits[1][1]),
            cos(shoulder) + cos(shoulder + elbow) < -1,
        )

    return step
