"""The classic-control tasks as batch equations, with Gymnasium's constants."""

import math

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.envs.builtin.equations import Equations, constants


def _clip(values: Array, low: float, high: float) -> None:
    np.minimum(np.maximum(values, low, out=values), high, out=values)


def _wrap(angles: Array) -> Array:
    return np.asarray(angles - 2 * math.pi * np.rint(angles * (0.5 / math.pi)))


class CartPole(Equations):
    """Barto, Sutton and Anderson (1983), with Euler steps of 0.02 s."""

    start_low, start_high = (-0.05,) * 4, (0.05,) * 4
    _MASS, _POLE_MASS, _HALF_LENGTH = 1.1, 0.1, 0.5
    _PUSH = np.array([-10.0, 10.0]) / _MASS
    _CONSTANTS = (_POLE_MASS * _HALF_LENGTH / _MASS, 9.8, 4 / 3 * _HALF_LENGTH, 0.02, 2.4, 12 * 2 * math.pi / 360)

    def advance(self, state: Array, actions: Array) -> tuple[Array, float, Array]:
        lever, gravity, inertia, step, edge, steepest = constants(state.dtype, self._CONSTANTS)
        angle, spin = state[2], state[3]
        sin, cos = np.sin(angle), np.cos(angle)
        push = spin * spin
        push *= sin
        push *= lever
        push += self._PUSH.take(actions)
        lever_cos = lever * cos
        turn = (gravity * sin - cos * push) / (inertia - lever_cos * cos)
        push -= lever_cos * turn
        state += step * np.array((state[1], push, spin, turn))
        return state, 1.0, (np.abs(state[0]) > edge) | (np.abs(angle) > steepest)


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
