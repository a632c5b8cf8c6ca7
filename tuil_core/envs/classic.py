"""The classic-control tasks as batch equations, with Gymnasium's constants."""

import math
from functools import cache
from typing import Any

import numpy as np

from tuil_core.envs.equations import Equations
from tuil_core.schema import Array


@cache
def _constants(dtype: np.dtype[Any], *values: Any) -> tuple[Array, ...]:
    """NumPy converts a Python number anew in each operation, which is most of the time on a narrow batch."""
    return tuple(np.array(value, dtype=dtype) for value in values)


def _clip(values: Array, low: Array | float, high: Array | float) -> None:
    np.minimum(np.maximum(values, low, out=values), high, out=values)


def _wrap(angles: Array) -> Array:
    return np.asarray(angles - 2 * math.pi * np.rint(angles * (0.5 / math.pi)))


class CartPole(Equations):
    """Barto, Sutton and Anderson (1983), with Euler steps of 0.02 s."""

    start_low, start_high = (-0.05,) * 4, (0.05,) * 4
    _MASS, _POLE_MASS, _HALF_LENGTH = 1.1, 0.1, 0.5
    _PUSH = np.array([-10.0, 10.0]) / _MASS
    _LIMITS = np.array([[2.4], [12 * 2 * math.pi / 360]])

    def advance(self, state: Array, actions: Array) -> tuple[Array, float, Array]:
        angle, spin = state[2], state[3]
        sin, cos = np.sin(angle), np.cos(angle)
        lever = self._POLE_MASS * self._HALF_LENGTH / self._MASS
        push = spin * spin
        push *= sin
        push *= lever
        push += self._PUSH.take(actions)
        lever_cos = lever * cos
        turn = (9.8 * sin - cos * push) / (4 / 3 * self._HALF_LENGTH - lever_cos * cos)
        push -= lever_cos * turn
        state += 0.02 * np.array((state[1], push, spin, turn))
        outside = np.abs(state[::2]) > self._LIMITS
        return state, 1.0, outside[0] | outside[1]


class MountainCar(Equations):
    """Moore (1990)."""

    start_low, start_high = (-0.6, 0.0), (-0.4, 0.0)

    def advance(self, state: Array, actions: Array) -> tuple[Array, Array | float, Array]:
        return state, -1.0, self._roll(state, np.multiply(actions - 1, 0.001, dtype=state.dtype), goal=0.5)

    def _roll(self, state: Array, force: Array, goal: float) -> Array:
        position, velocity = state[0], state[1]
        velocity += force - 0.0025 * np.cos(3 * position)
        _clip(velocity, -0.07, 0.07)
        position += velocity
        np.maximum(velocity, 0, out=velocity, where=position <= -1.2)
        _clip(position, -1.2, 0.6)
        return np.asarray((position >= goal) & (velocity >= 0))


class MountainCarContinuous(MountainCar):
    def advance(self, state: Array, actions: Array) -> tuple[Array, Array, Array]:
        force = actions[:, 0]
        arrived = self._roll(state, np.clip(force, -1, 1) * 0.0015, goal=0.45)
        rewards = 100.0 * arrived - 0.1 * np.square(force, dtype=np.float64)
        return state.astype(np.float32, copy=False), rewards, arrived  # Gymnasium keeps this state in float32


class Pendulum(Equations):
    start_low, start_high = (-math.pi, -1.0), (math.pi, 1.0)

    def observe(self, state: Array) -> Array:
        return np.array((np.cos(state[0]), np.sin(state[0]), state[1]), dtype=np.float32).T

    def advance(self, state: Array, actions: Array) -> tuple[Array, Array, Array]:
        angle, spin = state[0], state[1]
        torque = np.minimum(np.maximum(actions[:, 0], -2), 2)
        cost = _wrap(angle) ** 2 + 0.1 * spin**2 + 0.001 * torque**2
        spin += (15 * np.sin(angle) + 3 * torque) * 0.05
        _clip(spin, -8, 8)
        angle += spin * 0.05
        return state, -cost, np.zeros(len(angle), dtype=bool)


class Acrobot(Equations):
    """Sutton (1996), with one Runge-Kutta step of 0.2 s. Both links have mass, length and inertia 1."""

    start_low, start_high = (-0.1,) * 4, (0.1,) * 4

    def start_states(self, seeds: Array) -> Array:
        return super().start_states(seeds).astype(np.float32)

    def observe(self, state: Array) -> Array:
        observations = np.empty((6, state.shape[1]), dtype=np.float32)
        observations[0:4:2], observations[1:4:2], observations[4:] = np.cos(state[:2]), np.sin(state[:2]), state[2:]
        return observations.T

    def advance(self, state: Array, actions: Array) -> tuple[Array, Array, Array]:
        torque = np.subtract(actions, 1, dtype=state.dtype)
        half_step, step, sixth, turn, per_turn, lowest = _constants(
            state.dtype, 0.1, 0.2, 0.2 / 6, math.tau, 0.5 / math.pi, -1
        )
        body = _constants(state.dtype, 0.5, 3.5, 1.25, 4.9, 14.7)
        first = self._rates(state, torque, body)
        second = self._rates(state + half_step * first, torque, body)
        third = self._rates(state + half_step * second, torque, body)
        fourth = self._rates(state + step * third, torque, body)
        second += third
        state += sixth * (first + (second + second) + fourth)
        angles, spins = state[:2], state[2:]
        angles -= turn * np.rint(angles * per_turn)
        _clip(spins, *_constants(state.dtype, ((-4 * math.pi,), (-9 * math.pi,)), ((4 * math.pi,), (9 * math.pi,))))
        above = np.cos(shoulder := state[0]) + np.cos(shoulder + state[1]) < lowest
        return state, above - 1.0, above

    @staticmethod
    def _rates(state: Array, torque: Array, body: tuple[Array, ...]) -> Array:
        half, both_inertia, lower_inertia, lower_moment, upper_moment = body
        shoulder, elbow, shoulder_spin, elbow_spin = state[0], state[1], state[2], state[3]
        cos, half_sin = np.cos(elbow), half * np.sin(elbow)
        inertia, coupling = both_inertia + cos, lower_inertia + half * cos
        lower_weight = lower_moment * np.sin(shoulder + elbow)
        swing = half_sin * elbow_spin * (elbow_spin + shoulder_spin + shoulder_spin)
        load = upper_moment * np.sin(shoulder) + lower_weight - swing
        ratio = coupling / inertia
        pull = torque + ratio * load - half_sin * shoulder_spin * shoulder_spin - lower_weight
        rates = np.empty_like(state)
        rates[:2] = state[2:]
        elbow_rate = np.divide(pull, lower_inertia - coupling * ratio, rates[3])
        np.negative(ratio * elbow_rate + load / inertia, rates[2])
        return rates
