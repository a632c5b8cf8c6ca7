"""Names, units and ranges of an environment's features and actions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, reduce
from operator import getitem
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tuil_core.errors import InputError, printable, suggest

Array = NDArray[Any]

FLOAT32_MAX = float(np.finfo(np.float32).max)
MAX_FEATURES = 2_000
MAX_ACTIONS = 1_000
AGREEMENT_TOLERANCE = 0.1  # two continuous actions agree when they are within this share of the range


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
    stride: int = 1
    size: int = 0

    def __post_init__(self) -> None:
        vars(self).update(name=printable(self.name), unit=printable(self.unit))
        vars(self).update(labels=tuple(map(printable, self.labels)))

    def read(self, observation: Any) -> Any:
        value = reduce(getitem, self.path, observation)
        return value // self.stride % self.size if self.size else value

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(
            name=str(data["name"]),
            unit=str(data["unit"]),
            low=_bound(data["low"], -1),
            high=_bound(data["high"], 1),
            integer=bool(data["integer"]),
            labels=tuple(map(str, data["labels"])),
            path=tuple(key if isinstance(key, str) else int(key) for key in data["path"]),
            stride=max(1, int(data["stride"])),
            size=int(data["size"]),
        )


@dataclass(frozen=True)
class Angle:
    """An angle that the observation shows as two features, given by their indices."""

    name: str
    cos: int
    sin: int


@dataclass(frozen=True)
class Actions:
    """Discrete actions have one of `values` for each name. Continuous ones have a range for each name.

    A batch of actions is int64 (n,) holding the real values, or float32 (n, len(names)).
    """

    names: tuple[str, ...]
    values: tuple[int, ...] = ()  # ascending
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        vars(self).update(names=tuple(map(printable, self.names)))

    @classmethod
    def discrete(cls, *names: str) -> Self:
        return cls(names, tuple(range(len(names))))

    @property
    def continuous(self) -> bool:
        return not self.values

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

    def batch(self, actions: Any) -> Array:
        if self.continuous:
            return np.asarray(actions, dtype=np.float32).reshape(-1, len(self.names))
        return np.asarray(actions, dtype=np.int64).reshape(-1)

    def index(self, actions: Any) -> Array:
        """The place of each discrete action among `names`."""
        return np.asarray(np.searchsorted(self.choices, actions))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        if not self.continuous:
            return self.choices.take(rng.integers(len(self.values), size=count))
        return self.batch(self.unscale(rng.uniform(-1, 1, (count, len(self.names)))))

    def unscale(self, squashed: Array) -> Array:
        """From [-1, 1] to the continuous ranges."""
        low = np.where(np.isfinite(self.low), self.low, np.minimum(-1, np.subtract(self.high, 2)))
        return np.asarray(np.minimum(low + 0.5 * (squashed + 1) * self.span, self.high))

    def agree(self, first: Array, second: Array) -> Array:
        if self.continuous:
            return np.asarray((np.abs(first - second) <= AGREEMENT_TOLERANCE * self.span).all(axis=-1))
        return np.asarray(first == second)

    def describe(self, action: Any) -> str:
        if self.continuous:
            return ", ".join(f"{name} = {value:.4g}" for name, value in zip(self.names, action, strict=True))
        return self.names[self.values.index(int(action))]

    def legal(self, action: Any) -> int | tuple[float, ...]:
        """An action from Python, checked. A discrete one may be given by its name."""
        if self.continuous or isinstance(action, str):
            return self.parse(",".join(map(str, np.ravel(action))))
        if action not in self.values:
            raise InputError(f"There is no action {action!r}.", f"Choose from {', '.join(map(str, self.values[:12]))}.")
        return int(action)

    def parse(self, text: str) -> int | tuple[float, ...]:
        """An action as a person types it: a name or a value, or comma-separated numbers."""
        text = text.strip()
        if self.continuous:
            numbers = parse_numbers(text, self.names)
            for name, number, low, high in zip(self.names, numbers, self.low, self.high, strict=True):
                if not low <= number <= high:
                    raise InputError(f"{name} must lie between {low:g} and {high:g}.")
            return numbers
        if text not in self.meanings:
            raise InputError(f"There is no action {text!r}.", suggest(text, self.names))
        return self.meanings[text]


@dataclass(frozen=True)
class Schema:
    """The engine's observations are float32 (n, len(features)). `encode` makes them from raw ones."""

    features: tuple[Feature, ...]
    actions: Actions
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
    def of_vector(cls, names: Sequence[str], actions: Actions) -> Self:
        return cls(tuple(Feature(name, path=(i,)) for i, name in enumerate(names)), actions)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def is_vector(self) -> bool:
        """Whether a raw observation is simply the features in order."""
        return all(feature.path == (i,) and not feature.size for i, feature in enumerate(self.features))

    def encode(self, observations: Any) -> Array:
        """Features for a sequence of raw observations, or for a dict of such sequences."""
        if isinstance(observations, Mapping):
            values = zip(*observations.values(), strict=True)
            observations = [dict(zip(observations, row, strict=True)) for row in values]
        rows = observations if self.is_vector else [[f.read(row) for f in self.features] for row in observations]
        with np.errstate(over="ignore"):
            features = np.asarray(rows, dtype=np.float32)
        if len(features) and features.shape[1:] != (len(self.features),):
            raise ValueError(f"expected {len(self.features)} values an observation, got shape {features.shape}")
        return features.reshape(-1, len(self.features))

    def check(self, observations: Array, actions: Array) -> tuple[Array, Array]:
        """Stored rows as the engine's arrays. Raises ValueError unless they are finite, legal and aligned."""
        actions = self.actions.batch(actions)
        observations = observations.astype(np.float32).reshape(len(actions), len(self.features))
        legal = np.isfinite(actions) if self.actions.continuous else np.isin(actions, self.actions.choices)
        if not (np.isfinite(observations).all() and legal.all()):
            raise ValueError("it holds a value that is not finite, or an unknown action")
        return observations, actions

    def renamed(self, features: Sequence[str] = (), actions: Sequence[str] = ()) -> Self:
        """This schema under the user's own names. An empty sequence keeps the present ones."""
        for kind, new, old in (("feature", features, self.names), ("action", actions, self.actions.names)):
            if new and len(new) != len(old):
                message = f"There are {len(old)} {kind}s, but {len(new)} names were given."
                raise InputError(message, f"They are now called {', '.join(old[:12])}.", f"{kind}_names")
        named = tuple(replace(f, name=name) for f, name in zip(self.features, features or self.names, strict=True))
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
        data = asdict(self)
        for feature in data["features"]:
            feature.update(low=_finite(feature["low"]), high=_finite(feature["high"]))
        for bound in ("low", "high"):
            data["actions"][bound] = [_finite(value) for value in data["actions"][bound]]
        return data

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        features = tuple(map(Feature.from_json, data["features"]))
        given = data["actions"]
        actions = Actions(
            tuple(map(str, given["names"])),
            tuple(map(int, given["values"])),
            tuple(_bound(value, -1) for value in given["low"]),
            tuple(_bound(value, 1) for value in given["high"]),
        )
        sizes = {len(actions.low), len(actions.high)} if actions.continuous else {len(set(actions.values))}
        if sizes != {len(actions.names)} or list(actions.values) != sorted(actions.values):
            raise ValueError("the actions' names and values do not match")
        indices = range(len(features))
        angles = tuple(Angle(printable(a["name"]), indices[a["cos"]], indices[a["sin"]]) for a in data["angles"])
        return cls(features, actions, angles, str(data["scene"]), tuple(map(printable, data["grid"])))


def parse_numbers(text: str, names: Sequence[str], *, exact: bool = False) -> tuple[float, ...]:
    """One typed number for each name, each rounded to the nearest float32 unless `exact`."""
    parts = text.strip().strip("[]()").replace("−", "-").replace(",", " ").split()
    hint = f"Give {len(names)}, separated by commas: {', '.join(names[:12])}."
    if len(parts) != len(names):
        raise InputError(f"{text!r} has {len(parts)} value{'s' * (len(parts) != 1)}.", hint)
    try:
        with np.errstate(over="ignore"):
            numbers = np.array([float(part) for part in parts], dtype=np.float64 if exact else np.float32)
    except ValueError as error:
        raise InputError(f"{text!r} is not a list of numbers.", hint) from error
    if not np.isfinite(numbers).all():
        raise InputError(f"{text!r} has a value that is not a finite 32-bit number.", hint)
    return tuple(numbers.tolist())


def scales(observations: Array) -> Array:
    """Each feature's standard deviation, or 1 where it does not vary."""
    spread = observations.std(axis=0, dtype=np.float64)
    return np.where(spread > 0, spread, 1)


def _finite(bound: float) -> float | None:
    return bound if math.isfinite(bound) else None


def _bound(value: float | None, sign: int) -> float:
    return sign * math.inf if value is None else float(value)
