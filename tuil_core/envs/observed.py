"""An observation space as the environment really fills it, which may not be as it was declared."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from tuil_core.base.schema import Schema
from tuil_core.envs.spaces import Path, features_of, parts_of


class Observed(NamedTuple):
    space: Space[Any]
    schema: Schema
    rebuilds: bool  # whether float32 features give each observation back exactly as it came


def as_observed(declared: Space[Any], schema: Schema, observations: Sequence[Any]) -> Observed:
    """Raises ValueError, TypeError or LookupError if the observations cannot be read as that space at all."""
    loose: list[Path] = []
    space = _space(declared, observations, (), loose)
    if space != declared or loose:
        features = []
        for old, new in zip(schema.features, features_of(space), strict=True):
            part = next((path for path in loose if new.path[: len(path)] == path), None)
            whole = old.integer and (new.integer or bool(old.labels))
            features.append(
                replace(old, path=new.path if part is None else part, loose=part is not None, integer=whole)
            )
        schema = replace(schema, features=tuple(features)) if not schema.features[0].size else schema
    rebuilds = not loose and all(_rebuilds(space, observation) for observation in observations)
    return Observed(space, schema.fitted_to(schema.encode(observations)), rebuilds)


def _space(declared: Space[Any], values: Sequence[Any], path: Path, loose: list[Path]) -> Space[Any]:
    """`loose` collects the paths of single numbers that come in another shape than the declared one."""
    if isinstance(declared, spaces.Dict | spaces.Tuple):
        parts = [(key, _space(part, [v[key] for v in values], (*path, key), loose)) for key, part in parts_of(declared)]
        return spaces.Dict(parts) if isinstance(declared, spaces.Dict) else spaces.Tuple(part for _, part in parts)
    arrays, shape = list(map(np.asarray, values)), declared.shape or ()
    if wrong := [array.shape for array in arrays if array.size != math.prod(shape)]:
        raise ValueError(f"expected the shape {shape}, got {wrong[0]}")
    if math.prod(shape) == 1 and any(array.shape != shape for array in arrays):
        loose.append(path)
    dtype = np.result_type(*{array.dtype for array in arrays})
    if not isinstance(declared, spaces.Box) or (arrays[-1].shape, dtype) == (shape, declared.dtype):
        return declared
    dtype = dtype if dtype.kind == "f" else declared.dtype
    low, high = (bound.reshape(arrays[-1].shape).astype(dtype) for bound in (declared.low, declared.high))
    return spaces.Box(low, high, low.shape, dtype.type)


def _rebuilds(space: Space[Any], value: Any) -> bool:
    if isinstance(space, spaces.Dict):
        return list(value) == list(space) and all(_rebuilds(part, value[key]) for key, part in parts_of(space))
    if isinstance(space, spaces.Tuple):
        return type(value) is tuple and all(_rebuilds(part, value[key]) for key, part in parts_of(space))
    if isinstance(space, spaces.Discrete):
        return type(value) is int
    return type(value) is np.ndarray and value.dtype == space.dtype and np.can_cast(value.dtype, np.float32)
