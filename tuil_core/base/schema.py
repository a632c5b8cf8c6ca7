"""Names, units and ranges of an environment's features and actions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, reduce
from operator import getitem
from typing import Annotated, Any, Self

import msgspec
import numpy as np

from tuil_core.base.actions import MAX_ACTIONS, ActionSpace
from tuil_core.base.arrays import FLOAT32_MAX, Array
from tuil_core.base.errors import InputError, printable

MAX_FEATURES = 2_000


@dataclass(frozen=True)
class Feature:
    """One number that a tree can test.

    It is read from a raw observation by indexing with each item of `path`. Where `size` is set, that
    value is a packed state and the feature is one digit of it: `value // stride % size`.
    """

    name: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    integer: bool = False
    labels: tuple[str, ...] = ()  # words for the values 0, 1, …
    path: tuple[int | str, ...] = ()
    stride: Annotated[int, msgspec.Meta(ge=1)] = 1
    size: int = 0
    worded: bool = False  # a raw observation holds one of `labels`, not its number
    loose: bool = False  # the single number at `path` may come bare, or inside an array
    original: str = ""  # its name before the user gave another

    def __post_init__(self) -> None:
        vars(self).update(name=printable(self.name), unit=printable(self.unit))
        vars(self).update(labels=tuple(map(printable, self.labels)), original=printable(self.original))

    def read(self, observation: Any) -> Any:
        value = reduce(getitem, self.path, observation)
        value = np.asarray(value).item() if self.loose else value
        return value // self.stride % self.size if self.size else value


@dataclass(frozen=True)
class Angle:
    """An angle that the observation shows as two features, given by their indices."""

    name: str
    cos: int
    sin: int

    def __post_init__(self) -> None:
        vars(self).update(name=printable(self.name))


@dataclass(frozen=True)
class Schema:
    """The engine's observations are float32 (n, len(features)). `encode` makes them from raw ones."""

    features: tuple[Feature, ...]
    actions: ActionSpace
    angles: tuple[Angle, ...] = ()
    scene: str = ""  # which drawing shows a state
    grid: tuple[str, ...] = ()  # the map of a grid world, a string a row

    def __post_init__(self) -> None:
        for kind, names, limit in (("feature", self.names, MAX_FEATURES), ("action", self.actions.names, MAX_ACTIONS)):
            if not 0 < len(names) <= limit:
                raise InputError(f"There are {len(names):,} {kind}s, and tuil takes 1 to {limit:,}.")
            if len(set(names)) < len(names):
                twice = next(name for name in names if names.count(name) > 1)
                raise InputError(f"Two {kind}s are called {twice!r}.", "Give each its own name.", f"{kind}_names")

    @classmethod
    def of_vector(cls, names: Sequence[str], actions: ActionSpace) -> Self:
        return cls(tuple(Feature(name, path=(i,)) for i, name in enumerate(names)), actions)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def is_vector(self) -> bool:
        """Whether a raw observation is simply the features in order."""
        return all(feature.path == (i,) and not feature.size for i, feature in enumerate(self.features))

    @cached_property
    def _array_shape(self) -> tuple[int, ...] | None:
        """The shape of a raw observation that is one array of the features in order."""
        last = self.features[-1].path
        shape = tuple(index + 1 for index in last if isinstance(index, int))
        plain = math.prod(shape) == len(self.features) and not any(f.size or f.loose for f in self.features)
        return shape if plain and [f.path for f in self.features] == list(np.ndindex(shape)) else None

    def encode(self, observations: Any, dtype: type[np.floating[Any]] = np.float32) -> Array:
        """Features for a sequence of raw observations, or for a dict of such sequences."""
        if isinstance(observations, Mapping):
            values = zip(*observations.values(), strict=True)
            observations = [dict(zip(observations, row, strict=True)) for row in values]
        if (shape := self._array_shape) is None:
            observations, shape = [[f.read(row) for f in self.features] for row in observations], (len(self.features),)
        with np.errstate(over="ignore"):
            features = np.asarray(observations, dtype=dtype)
        if len(features) and features.shape[1:] != shape:
            raise ValueError(f"expected {len(self.features)} values an observation, got shape {features.shape}")
        return features.reshape(-1, len(self.features))

    def unbounded(self, broken: Array) -> Self:
        """This schema without the bounds of the features that are marked as having broken them."""
        pairs = zip(self.features, broken.tolist(), strict=True)
        features = tuple(replace(f, low=-math.inf, high=math.inf) if drop else f for f, drop in pairs)
        return replace(self, features=features) if features != self.features else self

    def fitted_to(self, states: Array) -> Self:
        """This schema without any assumption that these states break: a bound, whole numbers, or a unit circle."""
        low, high = np.array([(f.low, f.high) for f in self.features]).T.clip(-FLOAT32_MAX, FLOAT32_MAX)
        states = states[np.isfinite(states).all(axis=1)]
        outside = ((states < low.astype(np.float32)) | (states > high.astype(np.float32))).any(axis=0)
        pairs = zip(self.unbounded(outside).features, map(np.any, states.T % 1), strict=True)
        features = tuple(replace(f, integer=False, labels=()) if f.integer and broken else f for f, broken in pairs)
        angles = tuple(a for a in self.angles if np.allclose(np.hypot(states[:, a.cos], states[:, a.sin]), 1, 0, 1e-6))
        same = (features, angles) == (self.features, self.angles)
        return (
            self
            if same
            else replace(self, features=features, angles=angles, scene=self.scene * (angles == self.angles))
        )

    def check(self, observations: Array, actions: Array) -> tuple[Array, Array]:
        """Stored rows as the engine's arrays. Raises ValueError unless they are finite, legal and aligned."""
        actions = self.actions.batch(actions)
        observations = observations.astype(np.float32).reshape(len(actions), len(self.features))
        if not (
            np.isfinite(observations).all()
            and (np.isfinite if self.actions.continuous else self.actions.permits)(actions).all()
        ):
            raise ValueError("it holds a value that is not finite, or an unknown action")
        return observations, actions

    def renamed(self, features: Sequence[str] = (), actions: Sequence[str] = ()) -> Self:
        """This schema under the user's own names. An empty sequence keeps the present ones."""
        for kind, new, old in (("feature", features, self.names), ("action", actions, self.actions.names)):
            if new and len(new) != len(old):
                message = f"There are {len(old)} {kind}s, but {len(new)} names were given."
                raise InputError(message, f"They are now called {', '.join(old[:12])}.", f"{kind}_names")
        pairs = zip(self.features, features or self.names, strict=True)
        named = tuple(
            f if name == f.name else replace(f, name=name, original=f.original or f.name) for f, name in pairs
        )
        return replace(self, features=named, actions=replace(self.actions, names=tuple(actions or self.actions.names)))

    @cached_property
    def _plain(self) -> list[int]:
        paired = {index for angle in self.angles for index in (angle.cos, angle.sin)}
        return [index for index in range(len(self.features)) if index not in paired]

    @cached_property
    def coordinates(self) -> tuple[Feature, ...]:
        """What can be varied freely: each angle in place of its cosine and sine, then the other features."""
        angles = (Feature(angle.name, "rad", -math.pi, math.pi) for angle in self.angles)
        return (*angles, *(self.features[index] for index in self._plain))

    def to_coordinates(self, observations: Array) -> Array:
        if not self.angles:
            return observations
        columns = observations.T
        angles = [np.arctan2(columns[angle.sin], columns[angle.cos]) for angle in self.angles]
        return np.array([*angles, *(columns[index] for index in self._plain)]).T

    def from_coordinates(self, coordinates: Array) -> Array:
        observations = np.empty((len(coordinates), len(self.features)), dtype=np.float32)
        for column, angle in zip(coordinates.T, self.angles, strict=False):
            observations[:, angle.cos], observations[:, angle.sin] = np.cos(column), np.sin(column)
        observations[:, self._plain] = coordinates[:, len(self.angles) :]
        return observations

    def to_json(self) -> dict[str, Any]:
        """Plain JSON, in which an infinite bound is null."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(asdict(self)))
        return plain

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        given = [{name: value for name, value in feature.items() if value is not None} for feature in data["features"]]
        features, angles = msgspec.convert((given, data["angles"]), tuple[tuple[Feature, ...], tuple[Angle, ...]])
        if not {index for angle in angles for index in (angle.cos, angle.sin)} <= set(range(len(features))):
            raise ValueError("an angle names a feature that does not exist")
        actions = ActionSpace.from_json(data["actions"])
        return cls(features, actions, angles, str(data["scene"]), tuple(map(printable, data["grid"])))
