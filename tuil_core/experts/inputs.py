"""From features to a network's flat input, as Stable-Baselines3 prepares it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from tuil_core.base.arrays import Array
from tuil_core.base.schema import Schema
from tuil_core.envs.spaces import parts_of, raw_columns
from tuil_core.experts.vecnormalize import Statistics


class NetworkInput:
    """Each discrete number becomes one input for each of its values. `keys` orders the parts of a Dict."""

    def __init__(self, space: Space[Any], schema: Schema, keys: Sequence[str] = (), *, one_hot: bool = True) -> None:
        self.schema = schema
        self.statistics: Statistics | None = None
        named = dict(parts_of(space)) if isinstance(space, spaces.Dict) else {None: space}
        self.parts: dict[str | None, tuple[slice, list[range]]] = {}
        first = 0
        for key, part in named.items():
            ranges = [values if one_hot else range(0) for values in _categories(part)]
            self.parts[key], first = (slice(first, first + len(ranges)), ranges), first + len(ranges)
        self.parts = {key: self.parts[key] for key in keys} or self.parts
        self.width = sum(len(values) or 1 for _, ranges in self.parts.values() for values in ranges)
        self.plain = self.width == len(schema.features) == first and list(self.parts) == list(named)
        self.plain &= not any(any(ranges) for _, ranges in self.parts.values())

    def __call__(self, observations: Array) -> Array:
        if self.plain and self.statistics is None:
            return observations
        columns = raw_columns(self.schema, observations)
        inputs = [self._part(key, columns[:, cut], ranges) for key, (cut, ranges) in self.parts.items()]
        return inputs[0] if len(inputs) == 1 else np.hstack(inputs)

    def _part(self, key: str | None, columns: Array, ranges: list[range]) -> Array:
        if self.statistics and key in self.statistics.moments:
            shaped = columns.reshape(len(columns), *self.statistics.moments[key][0].shape)
            return np.asarray(self.statistics.part(key, shaped).reshape(columns.shape))
        if not any(ranges):
            return columns
        pairs = zip(columns.T[..., None], ranges, strict=True)
        return np.hstack([column == values if values else column for column, values in pairs], dtype=columns.dtype)


def _categories(space: Space[Any]) -> Iterator[range]:
    """For each number of a raw observation, its values if it is a category, and otherwise none."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for _, part in parts_of(space):
            yield from _categories(part)
    elif isinstance(space, spaces.Discrete):
        yield range(int(space.start), int(space.start + space.n))
    elif isinstance(space, spaces.MultiDiscrete):
        yield from map(range, space.start.ravel().tolist(), (space.start + space.nvec).ravel().tolist())
    else:
        yield from [range(0)] * int(np.prod(space.shape or 1))
