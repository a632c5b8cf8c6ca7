"""Logs that are arrays or frames already: an npz file, or objects from Python."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.base import files
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError, printable
from tuil_core.base.frames import named_columns
from tuil_core.base.names import OBSERVATION, key, spelled
from tuil_core.demos.column import Column, Origin
from tuil_core.demos.roles import find_actions
from tuil_core.demos.vocabulary import ENDS

_FORMS = "Give a pandas or Polars frame, a dict of arrays, or a pair (observations, actions)."


def read_npz(path: Path, action_column: str) -> list[Column]:
    """Pickled arrays, such as the `infos` of imitation's older files, stay unread."""
    arrays = files.read_arrays(path, tuple(_plain_arrays(path)))
    if not find_actions(list(arrays), action_column):
        hint = "Name it with --action-column. Arrays of Python objects are not read, since that would run their code."
        raise InputError(f"{path} has no array {action_column!r} among {', '.join(arrays)}.", hint, "action_column")
    return _aligned(list(arrays.items()), Origin(str(path)), action_column, loose=True)


def _plain_arrays(path: Path) -> Iterator[str]:
    with zipfile.ZipFile(path) as archive:
        files.check_size(path, sum(entry.file_size for entry in archive.infolist()), files.MAX_ARRAY_BYTES)
        for name in archive.namelist():
            with archive.open(name) as file:
                first = np.lib.format.read_magic(file) == (1, 0)
                header = (np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0)(file)
            if not header[2].hasobject:
                yield name.removesuffix(".npy")


def read_objects(source: Any, action_column: str) -> list[Column]:
    columns = named_columns(source)
    if columns is None and isinstance(source, tuple | list) and len(source) == 2:
        labels = np.asarray(source[1], dtype=object if np.asarray(source[1]).dtype.kind == "U" else None)
        columns = [*(named_columns(source[0]) or named_columns({"obs": source[0]}) or ()), (action_column, labels)]
    if not columns:
        raise InputError(f"tuil cannot learn from this {type(source).__name__}.", _FORMS, "demos")
    return _aligned(columns, Origin(f"The {type(source).__name__}"), action_column, loose=isinstance(source, dict))


def of_episodes(title: str, arrays: Sequence[tuple[str, Array]], lengths: Array) -> list[Column]:
    """Arrays of whole episodes end to end. One with a last observation for each episode loses those."""
    episodes = np.repeat(np.arange(len(lengths)), lengths)
    if not len(episodes):
        raise InputError(f"{title} holds no steps.", field="demos")
    rows, firsts = np.arange(len(episodes)), np.cumsum(lengths) - lengths
    origin = Origin(title, lambda row: f"row {row} (episode {episodes[row]}, step {row - firsts[episodes[row]]})")
    columns = [Column("episode", episodes, origin)]
    for name, cells in arrays:
        if len(cells) not in (len(rows), len(rows) + len(lengths)):
            counts = f"{len(cells):,} rows of {name} for {len(rows):,} actions in {len(lengths):,} episodes"
            raise InputError(f"{title} has {counts}.", "Each episode may have one more observation.", "demos")
        columns.append(Column(name, cells if len(cells) == len(rows) else cells[rows + episodes], origin))
    return columns


def _aligned(given: list[tuple[str, Array]], origin: Origin, action_column: str, *, loose: bool) -> list[Column]:
    """A column for each array with a row for each action. Among `loose` arrays, one may be the whole observation."""
    named = [(printable(spelled(name)), cells) for name, cells in given if cells.ndim]
    keys = [key(name) for name, _ in named]
    acting = find_actions([name for name, _ in named], action_column)
    seeing = [keys.index(word) for word in OBSERVATION if word in keys] if loose else []
    actions = named[acting[0] if acting else 0][1] if named else np.zeros(0)
    if not len(actions):
        raise InputError(f"{origin.title} holds no steps.", field="demos")
    if seeing:
        observations = named[seeing[0]][1]
        if observations.ndim > 2 and actions.ndim > 1 and observations.shape[1] - actions.shape[1] in (0, 1):
            _check_flat(origin, observations, actions)
        named[seeing[0]] = ("obs", observations)
        if len(observations) != len(actions):
            steps = [item for item in named if len(item[1]) == len(actions) and item[0] not in ("indices", "obs")]
            lengths = _lengths(dict(named), len(actions), len(observations))
            if "indices" in keys:  # there, `terminal` has a value for each episode
                steps = [item for item in steps if item[0] != "terminal"]
            columns = of_episodes(origin.title, [named[seeing[0]], *steps], lengths)
            return _beside_observation(columns)
    if not seeing and (odd := next((item for item in named if len(item[1]) != len(actions)), None)):
        raise InputError(f"{origin.title} has {len(odd[1]):,} rows of {odd[0]} for {len(actions):,} actions.", _FORMS)
    columns = [Column(name, cells, origin) for name, cells in named if len(cells) == len(actions)]
    return _beside_observation(columns) if seeing and (observations.ndim > 1 or keys[seeing[0]] != "state") else columns


def _check_flat(origin: Origin, observations: Array, actions: Array) -> None:
    if actions.shape[1] > 1:
        message = f"{origin.title} has observations of shape {observations.shape} and actions of shape {actions.shape}."
        raise InputError(message, "Put the episodes end to end, with a row for each step and a done array.", "demos")


def _beside_observation(columns: list[Column]) -> list[Column]:
    for column in columns:
        column.aside = "not part of the observation" * (column.name != "obs")
    return columns


def _lengths(arrays: dict[str, Array], steps: int, observations: int) -> Array:
    """The episodes' lengths, where each has one more observation than actions."""
    if "indices" in arrays:  # imitation's: where each later episode's actions start
        starts = arrays["indices"].tolist()
    else:
        flags = [cells.reshape(steps) for name, cells in arrays.items() if key(name) in ENDS and cells.size == steps]
        starts = (np.flatnonzero(np.any(flags, axis=0)[:-1]) + 1).tolist() if flags else []
        if starts and observations == steps + 1:  # a vector environment's: each last observation was replaced
            starts = []
    return np.diff([0, *starts, steps])
