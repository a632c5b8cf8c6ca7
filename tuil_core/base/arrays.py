"""Small helpers for arrays."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuil_core.base.errors import InputError

Array = NDArray[Any]

FLOAT32_MAX = float(np.finfo(np.float32).max)


def chunks(count: int, width: int) -> Iterator[slice]:
    return (slice(first, min(first + width, count)) for first in range(0, count, width))


def scales(observations: Array) -> Array:
    """Each feature's standard deviation, or 1 where it does not vary."""
    spread = observations.std(axis=0, dtype=np.float64)
    return np.where(spread > 0, spread, 1)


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
