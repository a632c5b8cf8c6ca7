"""Q-tables in `.npy`, `.npz` or text files, or as arrays."""

import math
from pathlib import Path

import numpy as np

from tuil_core.base import files
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.schema import Feature
from tuil_core.envs.simulator import Simulator
from tuil_core.experts.expert import Expert
from tuil_core.experts.qsheet import read_q_sheet

_TEXT = (".csv", ".tsv", ".txt")
SUFFIXES = (".npy", ".npz", *_TEXT)
_TABLE_NAMES = ("q", "q_table", "qtable")
_EDGES_HINT = "Save it as np.savez(file, q=table, low=…, high=…) for equal bins, or with edges_0, edges_1, …."


class QTable(Expert):
    """The table has an axis for each feature, or one for the whole discrete state, and then one for the actions."""

    cheap, has_values = True, True

    def __init__(self, name: str, arrays: dict[str, Array], simulator: Simulator) -> None:
        super().__init__(name, simulator)
        schema, table = simulator.schema, self._pick(arrays)
        if self.actions.continuous:
            raise self._fault(f"cannot choose the continuous actions of {simulator.name}")
        if table.dtype.kind not in "iuf" or table.ndim < 2 or not ((table < np.inf).all() and np.isfinite(table).any()):
            raise self._fault("must hold a number for each state and action, or -inf where the action is forbidden")
        if table.shape[-1] != len(self.actions.values):
            raise self._fault(
                f"has the shape {table.shape}, and {simulator.name} has {len(self.actions.values)} actions"
            )
        self.shape = table.shape[:-1]
        if all(feature.integer for feature in schema.features) and not {"low", "edges_0"} & set(arrays):
            self.edges = [np.arange(feature.low, feature.high) + 0.5 for feature in schema.features]
            sizes = tuple(len(edges) + 1 for edges in self.edges)
            if self.shape not in (sizes, (math.prod(sizes),)):
                raise self._fault(f"has {self.shape} states, and {simulator.name} has {' × '.join(map(str, sizes))}")
            self.shape = sizes
        else:
            self.edges = self._edges(arrays, schema.features)
        self.table = table.reshape(-1, table.shape[-1]).astype(np.float64)
        finite = self.table[np.isfinite(self.table)]
        self.forbidden = finite.min() - (np.ptp(finite) or 1 + abs(finite.min()))  # learning needs finite costs
        self.table[np.isinf(self.table)] = self.forbidden

    def true_values(self, values: Array) -> Array:
        return np.where(values == self.forbidden, -np.inf, values)

    @classmethod
    def read(cls, path: Path, simulator: Simulator) -> "QTable":
        with files.reading(path, "Q-table", "Save a plain array of numbers with np.save or np.savez."):
            files.check_size(path, path.stat().st_size, files.MAX_ARRAY_BYTES)
            if path.suffix.lower() in _TEXT:
                sizes = [f.high - f.low + 1 if f.integer else math.inf for f in simulator.schema.features]
                if not math.isfinite(states := math.prod(sizes)):
                    message = f"A Q-table in {path.name} needs discrete states, and {simulator.name} has others."
                    raise InputError(message, f"{_EDGES_HINT} For recordings, use --demos.", "expert")
                return cls(path.name, {"q": read_q_sheet(path, simulator.schema, int(states))}, simulator)
            packed = path.suffix.lower() == ".npz"
            arrays = files.read_arrays(path) if packed else {"q": np.array(np.lib.format.open_memmap(path, "r"))}
            return cls(path.name, arrays, simulator)

    def _fault(self, what: str, hint: str = "Check --env.") -> InputError:
        return InputError(f"The Q-table {self.name} {what}.", hint, "expert")

    def _pick(self, arrays: dict[str, Array]) -> Array:
        names = [name for name in arrays if name.lower() in _TABLE_NAMES]
        names = names or [name for name, array in arrays.items() if array.ndim > 1]
        if len(names) != 1:
            hint = "Call the table q. For recordings, use --demos."
            raise self._fault(f"holds the arrays {', '.join(arrays)}, and it is not clear which is the table", hint)
        return arrays[names[0]]

    def _edges(self, arrays: dict[str, Array], features: tuple[Feature, ...]) -> list[Array]:
        """For each feature, the values at which its next bin starts."""
        if len(self.shape) != len(features):
            raise self._fault(f"has {len(self.shape)} state axes, and an observation has {len(features)} numbers")
        if {"low", "high"} <= set(arrays):
            ranges = zip(arrays["low"], arrays["high"], self.shape, strict=True)
            edges = [np.linspace(low, high, bins + 1)[1:-1] for low, high, bins in ranges]
        elif all(f"edges_{axis}" in arrays for axis in range(len(features))):
            edges = [arrays[f"edges_{axis}"].astype(np.float64) for axis in range(len(features))]
        else:
            raise self._fault("does not say where its bins begin and end", _EDGES_HINT)
        for cuts, bins, feature in zip(edges, self.shape, features, strict=True):
            if cuts.shape != (bins - 1,) or not (np.isfinite(cuts).all() and (np.diff(cuts) > 0).all()):
                raise self._fault(f"needs {bins - 1} finite, rising edges for the {bins} bins of {feature.name}", "")
        return edges

    def answer(self, observations: Array) -> tuple[Array, Array]:
        bins = [np.digitize(column, edges) for column, edges in zip(observations.T, self.edges, strict=True)]
        values = self.table[np.ravel_multi_index(bins, self.shape)]
        return self.actions.choices.take(values.argmax(axis=1)), values
