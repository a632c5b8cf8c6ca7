"""Parquet and Arrow files, and the folders of Arrow files that imitation saves. pyarrow reads them all."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.base import files
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError, import_extra, printable
from tuil_core.base.names import spelled
from tuil_core.demos.arrays import of_episodes
from tuil_core.demos.column import Column, Origin

SUFFIXES = (".parquet", ".pq", ".feather")
IMITATION_STATE = "state.json"


def holds_parts(folder: Path) -> bool:
    """Whether it is a table that was saved in parts. A Minari dataset may hold Parquet files too."""
    return any(any(folder.glob(pattern)) for pattern in ("*.parquet", "*=*/**/*.parquet"))


def read_parquet(path: Path) -> list[Column]:
    """A file, or a folder of parts. The fields of a struct become columns."""
    path.stat()
    parts = import_extra("pyarrow.dataset", "arrow", f"Reading {path}")
    source = parts.dataset(
        path, format="feather" if path.suffix.lower() == ".feather" else "parquet", partitioning="hive"
    )
    files.check_size(path, 8 * source.count_rows() * len(source.schema), files.MAX_ARRAY_BYTES)
    table, origin = source.to_table().flatten(), Origin(str(path))
    if not len(table):
        raise InputError(f"{path} holds no steps.", field="demos")
    pairs = zip(table.column_names, table.columns, strict=True)
    return [Column(printable(spelled(name)), _cells(cells.combine_chunks()), origin) for name, cells in pairs]


def read_imitation(folder: Path) -> list[Column]:
    """A Hugging Face dataset with a row for each episode. Its `infos` are encoded objects, and stay unread."""
    arrow = import_extra("pyarrow", "arrow", f"Reading {folder}")
    names = [
        Path(entry["filename"]).name for entry in json.loads(files.read_text(folder / IMITATION_STATE))["_data_files"]
    ]
    files.check_size(folder, sum((folder / name).stat().st_size for name in names), files.MAX_ARRAY_BYTES)
    table = arrow.concat_tables(arrow.ipc.open_stream((folder / name).read_bytes()).read_all() for name in names)
    if not {"obs", "acts"} <= set(table.column_names):
        raise InputError(f"{folder} has no obs and acts.", "Give a folder that imitation saved, or Parquet.", "demos")
    episodes = {name: table[name].combine_chunks() for name in ("obs", "acts", "rews") if name in table.column_names}
    lengths = episodes["acts"].value_lengths().to_numpy()
    if (uneven := episodes["obs"].value_lengths().to_numpy() != lengths + 1).any():
        message = f"In {folder}, episode {uneven.argmax()} does not have one more observation than actions."
        raise InputError(message, field="demos")
    return of_episodes(str(folder), [(name, _cells(rows.flatten())) for name, rows in episodes.items()], lengths)


def _cells(array: Any) -> Array:
    """Lists that all have one length become a further axis."""
    if hasattr(array, "value_lengths") and not array.null_count and len(array):
        lengths = array.value_lengths().to_numpy()
        if lengths.min() == lengths.max() > 0:
            inner = _cells(array.flatten())
            return inner.reshape(len(array), -1, *inner.shape[1:])
    if hasattr(array, "dictionary_decode"):
        array = array.dictionary_decode()
    return np.asarray(array.to_numpy(zero_copy_only=False))
