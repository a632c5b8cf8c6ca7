"""A simulator for deterministic tasks that are written as NumPy equations."""

import copy
from abc import abstractmethod
from functools import cache
from typing import Any, Self

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.envs.simulator import Batch, Simulator, uniforms


@cache
def constants(dtype: np.dtype[Any] | None, values: tuple[float, ...]) -> tuple[Any, ...]:
    """Numbers for use with arrays of this type. NumPy would convert a Python number anew in each call."""
    return values if dtype is None else tuple(np.array(value, dtype=dtype) for value in values)


class Equations(Simulator):
    """The state is (variables, episodes), and its variables are `schema.coordinates`."""

    start_low: tuple[float, ...]
    start_high: tuple[float, ...]
    precision: type[np.floating[Any]] = np.float64

    @abstractmethod
    def advance(self, state: Array, actions: Array) -> tuple[Array, Array | float, Array]:
        """The next state, the rewards, and which episodes terminated. `state` may be overwritten."""

    def observe(self, state: Array) -> Array:
        return state.astype(np.float32).T

    def start_states(self, seeds: Array) -> Array:
        draws, rows = uniforms(seeds, len(self.start_low))
        return np.asarray(self.start_low + np.subtract(self.start_high, self.start_low) * draws)[rows]

    def start(self, seeds: Array) -> Batch:
        return self.restore(self.start_states(seeds), seeds)

    def restore(self, saved: Array, seeds: Array) -> Batch:
        return _EquationBatch(self, np.array(saved.T, dtype=self.precision, order="C"))

    def place(self, coordinates: Array, seeds: Array) -> Batch:
        return self.restore(coordinates, seeds)

    def start_region(self) -> tuple[Array, Array]:
        return np.array(self.start_low), np.array(self.start_high)

    def approximate(self) -> Self:
        twin = copy.copy(self)
        twin.precision = np.float32
        return twin


class _EquationBatch(Batch):
    def __init__(self, equations: Equations, state: Array) -> None:
        self.equations, self.state = equations, state

    def observe(self) -> Array:
        return self.equations.observe(self.state)

    def step(self, actions: Array) -> tuple[Array | float, Array, None]:
        self.state, rewards, terminated = self.equations.advance(self.state, actions)
        return rewards, terminated, None

    def keep(self, rows: Array) -> None:
        self.state = self.state.take(rows, axis=1)

    def save(self, rows: Array) -> Array:
        return self.state.take(rows, axis=1).T
