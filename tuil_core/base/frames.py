"""Python objects that hold named columns: pandas, Polars and Arrow frames, mappings, records and structured arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError, suggest
from tuil_core.base.names import Advice, look_up, match, spelled
from tuil_core.base.schema import Feature, Schema

_ADVICE = Advice("the input", "The tree", "Rename the columns, or pass an array with the features in order.")


def named_columns(source: Any) -> list[tuple[str, Array]] | None:
    """Each column with its name, or None where the object has no names."""
    if hasattr(type(source), "column_names"):  # Arrow
        return [(name, source[name].to_numpy(zero_copy_only=False)) for name in source.column_names]
    if hasattr(type(source), "collect_schema"):  # Polars
        parts = source.lazy().collect().get_columns()
        source = {part.name: part.struct.unnest() if hasattr(part.dtype, "to_schema") else part for part in parts}
    if isinstance(source, Mapping) or hasattr(type(source), "columns"):
        columns = []
        for name, values in source.items():
            inner = named_columns(values)
            title = "_".join(map(str, name)).strip("_") if isinstance(name, tuple) else str(name)
            columns += [(f"{title}_{part}", cells) for part, cells in inner] if inner else [(title, _cells(values))]
        return columns
    if isinstance(source, np.ndarray) and source.dtype.names:
        return [(name, source[name]) for name in source.dtype.names]
    if isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        return named_columns({name: [row.get(name) for row in source] for name in source[0]})
    return None


def _cells(values: Any) -> Array:
    try:
        cells = np.asarray(values)
    except ValueError:  # rows of several lengths
        return np.fromiter(values, object)
    return np.asarray(values, dtype=object) if cells.dtype.kind == "U" else cells


def features_of(schema: Schema, observations: Any) -> Array:
    """Rows of features, from raw observations or from named columns. Another shape raises ValueError."""
    keyed = any(feature.path and isinstance(feature.path[0], str) for feature in schema.features)
    columns = None if keyed and isinstance(observations, Mapping | list) else named_columns(observations)
    if columns is None and not any(feature.worded for feature in schema.features):
        return schema.encode(observations)
    if columns is None:
        rows = np.asarray(observations, dtype=object)
        if rows.shape[1:] != (len(schema.features),):
            raise ValueError(f"expected {len(schema.features)} values an observation, got shape {rows.shape}")
        columns = list(zip(schema.names, rows.T, strict=True))
    return features_by_name(schema, columns)


def features_by_name(schema: Schema, columns: list[tuple[str, Array]]) -> Array:
    columns = [part for name, cells in columns for part in _spread(name, cells)]
    if len(columns) == 1 < len(schema.features) and schema.features[0].size:
        return schema.encode(columns[0][1])
    sources = zip(schema.features, match(schema.features, [name for name, _ in columns], _ADVICE), strict=True)
    with np.errstate(over="ignore"):
        return np.column_stack([_numbers(f, columns[at][1]) * factor for f, (at, factor) in sources]).astype(np.float32)


def _spread(name: str, cells: Array) -> list[tuple[str, Array]]:
    """A column of arrays as a column for each of their numbers."""
    if cells.ndim == 1 and len(cells) and isinstance(cells[0], list | tuple | np.ndarray):
        cells = _cells(cells.tolist())
    if cells.ndim < 2:
        return [(name, cells)]
    return [(f"{name}_{index}", part) for index, part in enumerate(cells.reshape(len(cells), -1).T)]


def _numbers(feature: Feature, cells: Array) -> Array:
    if not feature.labels or cells.dtype.kind not in "OU":
        return cells.astype(np.float64)
    meanings = {}
    for word in {cell for cell in cells.tolist() if isinstance(cell, str)}:
        if (index := look_up(spelled(word), feature.labels)) is None:
            raise InputError(f"The tree knows no {feature.name} called {word!r}.", suggest(word, feature.labels))
        meanings[word] = index
    return np.array([meanings.get(cell, cell) for cell in cells.tolist()], dtype=np.float64)
