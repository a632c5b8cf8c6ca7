"""Action spaces: how actions of each kind are checked, compared, named and fitted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from tuil_core.base.arrays import Array, parse_numbers
from tuil_core.base.errors import InputError, printable, suggest

MAX_ACTIONS = 1_000
AGREEMENT_TOLERANCE = 0.1  # two continuous actions agree when they are within this share of the range


@dataclass(frozen=True)
class ActionSpace(ABC):
    """Discrete actions have one of `values` for each name. Continuous ones have a range for each name."""

    names: tuple[str, ...]
    values: tuple[int, ...] = ()  # ascending
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    labels: tuple[str | float, ...] = ()  # what a table holds in place of `values`, which then only number them
    continuous: ClassVar[bool]

    def __post_init__(self) -> None:
        vars(self).update(names=tuple(map(printable, self.names)))

    @staticmethod
    def from_json(data: dict[str, Any]) -> "ActionSpace":
        ends = {"low": -math.inf, "high": math.inf}
        bounds = {end: [ends[end] if value is None else value for value in data[end]] for end in ends}
        space = msgspec.convert(data | bounds, DiscreteActions if data["values"] else ContinuousActions)
        sizes = {len(set(space.values))} if space.values else {len(space.low), len(space.high)}
        if sizes != {len(space.names)} or list(space.values) != sorted(space.values):
            raise ValueError("the actions' names and values do not match")
        if len(space.labels) not in (0, len(space.values)):
            raise ValueError("the actions' labels and values do not match")
        return space

    @property
    def width(self) -> int:
        """The numbers in one action."""
        return len(self.low) or 1

    @cached_property
    def choices(self) -> Array:
        return np.array(self.values, dtype=np.int64)

    @cached_property
    def meanings(self) -> dict[str, int]:
        """Each discrete action's value, by the words that a person may type for it."""
        return {str(value): value for value in self.values} | dict(zip(self.names, self.values, strict=True))

    @cached_property
    def span(self) -> Array:
        """The width of each continuous range, or 2 where it is unbounded or empty."""
        width = np.subtract(self.high, self.low)
        return np.where(np.isfinite(width) & (width > 0), width, 2.0)

    def index(self, actions: Any) -> Array:
        """The index of each discrete action among `names`."""
        return np.asarray(np.searchsorted(self.choices, actions))

    def unscale(self, squashed: Array) -> Array:
        """From [-1, 1] to the continuous ranges."""
        low = np.where(np.isfinite(self.low), self.low, np.minimum(-1, np.subtract(self.high, 2)))
        return np.asarray(np.minimum(low + 0.5 * (squashed + 1) * self.span, self.high))

    def clip(self, actions: Any) -> Array:
        return np.asarray(np.minimum(np.maximum(actions, self.low), self.high) if self.low else actions)

    def legal(self, action: Any) -> int | tuple[float, ...]:
        """An action from Python, checked. A discrete one may be given by its name."""
        return (
            int(action)
            if not np.ndim(action) and action in self.values
            else self.parse(",".join(map(str, np.ravel(action))))
        )

    @abstractmethod
    def batch(self, actions: Any) -> Array:
        """Actions as the engine holds them."""

    @abstractmethod
    def permits(self, actions: Array) -> Array:
        """For each number, whether it is legal."""

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> Array: ...

    @abstractmethod
    def alternatives(self, actions: Array) -> Array:
        """For each action, those worth trying in its state, as (actions, tries, …). They include itself."""

    @abstractmethod
    def differences(self, first: Array, second: Array) -> Array:
        """(rows, width), in shares of the range. Discrete actions differ by 0 or 1."""

    def agree(self, first: Array, second: Array) -> Array:
        return np.asarray((self.differences(first, second) <= AGREEMENT_TOLERANCE).all(axis=-1))

    @abstractmethod
    def mean(self, actions: Array, weights: Array) -> Any:
        """The one action that best stands for these."""

    @abstractmethod
    def describe(self, action: Any) -> str: ...

    @abstractmethod
    def parse(self, text: str) -> int | tuple[float, ...]:
        """An action as a person types it."""


class DiscreteActions(ActionSpace):
    """A batch is int64 (n,), and holds the environment's own values."""

    continuous = False

    @classmethod
    def named(cls, *names: str) -> Self:
        return cls(names, tuple(range(len(names))))

    @classmethod
    def numbered(cls, values: Sequence[float], stem: str = "action") -> Self:
        return cls(tuple(f"{stem}_{int(value)}" for value in values), tuple(map(int, values)))

    def batch(self, actions: Any) -> Array:
        return np.asarray(actions, dtype=np.int64).reshape(-1)

    def permits(self, actions: Array) -> Array:
        return np.asarray(self.choices.take(self.index(actions), mode="clip") == actions)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return self.choices.take(rng.integers(len(self.values), size=count))

    def alternatives(self, actions: Array) -> Array:
        return np.broadcast_to(self.choices, (len(actions), len(self.values)))

    def differences(self, first: Array, second: Array) -> Array:
        return np.asarray(first != second)[..., None]

    def mean(self, actions: Array, weights: Array) -> int:
        return self.values[int(np.bincount(self.index(actions), weights).argmax())]

    def describe(self, action: Any) -> str:
        return self.names[self.values.index(int(action))]

    def parse(self, text: str) -> int:
        if (text := text.strip()) not in self.meanings:
            raise InputError(f"There is no action {text!r}.", suggest(text, self.names))
        return self.meanings[text]


class ContinuousActions(ActionSpace):
    """A batch is float32 (n, len(names))."""

    continuous = True

    def batch(self, actions: Any) -> Array:
        return np.asarray(actions, dtype=np.float32).reshape(-1, len(self.names))

    def permits(self, actions: Array) -> Array:
        slack = 1e-5 * self.span
        return np.asarray(np.isfinite(actions) & (actions >= self.low - slack) & (actions <= self.high + slack))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return self.batch(self.unscale(rng.uniform(-1, 1, (count, self.width))))

    def alternatives(self, actions: Array) -> Array:
        """The action itself, then half the range each way along each dimension."""
        moves = np.diag(self.span / 2)
        return self.clip(actions[:, None] + np.vstack([np.zeros(self.width), moves, -moves])).astype(np.float32)

    def differences(self, first: Array, second: Array) -> Array:
        return np.asarray(np.abs(first - second) / self.span)

    def mean(self, actions: Array, weights: Array) -> Any:
        return np.average(actions, axis=0, weights=weights)

    def describe(self, action: Any) -> str:
        return ", ".join(f"{name} = {value:.4g}" for name, value in zip(self.names, action, strict=True))

    def parse(self, text: str) -> tuple[float, ...]:
        numbers = parse_numbers(text, self.names)
        for name, number, low, high in zip(self.names, numbers, self.low, self.high, strict=True):
            if not low <= number <= high:
                raise InputError(f"{name} must lie between {low:g} and {high:g}.")
        return numbers
