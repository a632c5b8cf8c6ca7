"""From Gymnasium's spaces to a schema, and from features back to raw observations."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from tuil_core.base.actions import MAX_ACTIONS, ActionSpace, ContinuousActions, DiscreteActions
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.schema import MAX_FEATURES, Feature, Schema

Path = tuple[int | str, ...]
_EXACT_INTEGERS = 2**24  # float32 holds every whole number up to this


def schema_of(observation_space: Space[Any], action_space: Space[Any]) -> Schema:
    """A schema with plain names, such as `obs_0` and `action_1`."""
    return Schema(tuple(features_of(observation_space)), _actions(action_space))


def parts_of(space: Any) -> list[tuple[Any, Space[Any]]]:
    """Each part of a Dict or Tuple, with its key. Sentences, such as MiniGrid's mission, are no features."""
    if isinstance(space, spaces.Tuple):
        return list(enumerate(space.spaces))
    return [(key, part) for key, part in space.spaces.items() if np.dtype(part.dtype).kind != "U"]


def features_of(space: Space[Any], path: Path = ()) -> Iterator[Feature]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in parts_of(space):
            yield from features_of(part, (*path, key))
        return
    low, high = _bounds(space)
    if low.size > MAX_FEATURES:
        images = f"The observations are images, of shape {low.shape}. " * (low.ndim > 1)
        hint = "A tree needs a vector of meaningful numbers: wrap the environment so that it gives one."
        raise InputError(
            f"{images}An observation has {low.size:,} values, and tuil takes {MAX_FEATURES:,}.", hint, "env"
        )
    if not isinstance(space, spaces.Box) and max(-low.min(), high.max()) > _EXACT_INTEGERS:
        raise InputError(f"{space} has more than {_EXACT_INTEGERS:,} states.", "Split it with MultiDiscrete.", "env")
    integer = not np.issubdtype(space.dtype, np.floating)
    for index in np.ndindex(low.shape):
        position = (*path, *index)
        words = position if position and isinstance(position[0], str) else ("obs", *position)
        if low.shape == (1,) and path:
            words = words[:-1]
        name = "_".join(map(str, words)) if position else "state"
        yield Feature(name, low=float(low[index]), high=float(high[index]), integer=integer, path=position)


def _bounds(space: Space[Any]) -> tuple[Array, Array]:
    if isinstance(space, spaces.Box):
        unbounded = 1e30  # environments write "no bound" as the largest float as well as infinity
        low, high = space.low.astype(np.float64), space.high.astype(np.float64)
        return np.where(low < -unbounded, -math.inf, low), np.where(high > unbounded, math.inf, high)
    if isinstance(space, spaces.Discrete):
        return np.array(space.start), np.array(space.start + space.n - 1)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start + space.nvec - 1
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape), np.ones(space.shape)
    hint = "Use Box, Discrete, MultiDiscrete, MultiBinary, or a Tuple or Dict of them."
    raise InputError(f"Observations of type {type(space).__name__} are not supported.", hint, "env")


def _actions(space: Space[Any]) -> ActionSpace:
    if isinstance(space, spaces.Discrete) and space.n <= MAX_ACTIONS:
        values = tuple(range(int(space.start), int(space.start + space.n)))
        return DiscreteActions(tuple(f"action_{value}" for value in values), values)
    if isinstance(space, spaces.Box) and len(space.shape) == 1 and np.issubdtype(space.dtype, np.floating):
        names = tuple(f"action_{index}" for index in range(space.shape[0]))
        return ContinuousActions(names, low=tuple(space.low.tolist()), high=tuple(space.high.tolist()))
    hint = f"Use Discrete with up to {MAX_ACTIONS:,} actions, or a one-dimensional Box of floats."
    raise InputError(f"Actions of the kind {space} are not supported.", hint, "env")


def raw_columns(schema: Schema, observations: Array) -> Array:
    """One column for each number of the raw observation: the features, with a packed state put together again."""
    if not schema.features[0].size:
        return observations
    return np.asarray(observations @ np.array([[feature.stride] for feature in schema.features], dtype=np.float32))


def raw_observations(space: Space[Any], schema: Schema, observations: Array) -> list[Any]:
    """Rows of features as the environment itself would give them."""
    return _rebuild(space, iter(raw_columns(schema, observations).T))


def _rebuild(space: Space[Any], columns: Iterator[Array]) -> list[Any]:
    if isinstance(space, spaces.Dict):
        parts = {key: _rebuild(part, columns) for key, part in parts_of(space)}
        return [dict(zip(parts, row, strict=True)) for row in zip(*parts.values(), strict=True)]
    if isinstance(space, spaces.Tuple):
        return list(zip(*(_rebuild(part, columns) for part in space.spaces), strict=True))
    if isinstance(space, spaces.Discrete):
        return list(next(columns).astype(np.int64).tolist())
    shape = space.shape or ()
    values = np.stack([next(columns) for _ in range(math.prod(shape))], axis=1)
    return list(values.astype(space.dtype).reshape(-1, *shape))
