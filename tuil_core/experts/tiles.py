"""Tile coding: action values as a sum over several coarse grids, each shifted against the others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuil_core.base.arrays import Array


@dataclass(frozen=True)
class Tiles:
    """Coordinates are clipped to `low` and `high`. `bins` and `shifts` are (tilings, coordinates)."""

    low: Array
    high: Array
    bins: Array
    shifts: Array

    @cached_property
    def size(self) -> int:
        return int((self.bins + 1).prod(axis=1).sum())

    @cached_property
    def _plan(self) -> tuple[Array, ...]:
        counts = self.bins + 1
        scale = self.bins / np.where(self.high > self.low, self.high - self.low, 1)
        strides = np.cumprod(counts, axis=1) // counts
        firsts = np.cumsum(counts.prod(axis=1)) - counts.prod(axis=1)
        parts = (self.low[:, None], self.high[:, None], scale[..., None], self.shifts[..., None], strides[:, None])
        return (*(part.astype(np.float32) for part in parts), firsts[:, None].astype(np.float32))

    def cells(self, coordinates: Array) -> Array:
        """The cell of each tiling that each row of coordinates lies in, as (tilings, rows)."""
        low, high, scale, shifts, strides, firsts = self._plan
        indices = (np.minimum(np.maximum(coordinates.T, low, order="C"), high) - low) * scale
        indices += shifts
        return np.asarray(np.matmul(strides, np.floor(indices, out=indices))[:, 0] + firsts).astype(np.intp)
