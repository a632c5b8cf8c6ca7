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

_FORMS = "Give a pandas or Polars frame, a dict of arrays, or (observations, actions) with or without rewards."
_NAMES = ("featurenames", "obsnames", "observationnames", "statenames", "columns")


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
    if columns is None and isinstance(source, tuple | list) and len(source) in (2, 3):
        labels = np.asarray(source[1], dtype=object if np.asarray(source[1]).dtype.kind == "U" else None)
        columns = [*(named_columns(source[0]) or named_columns({"obs": source[0]}) or ()), (action_column, labels)]
        columns += [("reward", np.asarray(rewards)) for rewards in source[2:]]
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
    keys = [key(name).removesuffix("buf") for name, _ in named]
    acting = (find_actions([name for name, _ in named], action_column) or [0])[0]
    if not named or not len(actions := named[acting][1]):
        raise InputError(f"{origin.title} holds no steps.", field="demos")
    seeing = next((keys.index(word) for word in OBSERVATION if loose and word in keys), None)
    if seeing is None:
        if odd := next((item for item in named if len(item[1]) != len(actions)), None):
            message = f"{origin.title} has {len(odd[1]):,} rows of {odd[0]} for {len(actions):,} actions."
            raise InputError(message, _FORMS, "demos")
        return [Column(name, cells, origin) for name, cells in named]
    observations = named[seeing][1]
    named[seeing] = ("obs", observations)
    if observations.ndim > 2 and actions.ndim > 1 and 1 < actions.shape[1] in observations.shape[1] - np.arange(2):
        columns = _of_grid(origin, named, observations, actions)
    elif len(observations) != len(actions):
        per_episode = ("indices", "terminal") if "indices" in keys else ()
        steps = [(name, cells) for name, cells in named if len(cells) == len(actions) and name not in per_episode]
        columns = of_episodes(
            origin.title, [named[seeing], *steps], _lengths(dict(named), len(actions), len(observations))
        )
    else:
        columns = [Column(name, cells, origin) for name, cells in named if len(cells) == len(actions)]
        if observations.ndim == 1 and keys[seeing] == "state":  # one feature among others
            return columns
    for column in columns:
        column.aside = "not part of the observation" * (column.name != "obs")
    names = next((cells for word, (_, cells) in zip(keys, named, strict=True) if word in _NAMES), ())
    return [part for column in columns for part in _named_parts(column, names)]


def _named_parts(column: Column, names: Sequence[Any] | Array) -> list[Column]:
    """The observation's numbers under their own names, where an array lists them."""
    if column.name != "obs" or not len(names) or len(names) != len(column.parts):
        return [column]
    texts = np.asarray(names).astype(str).tolist()
    return [
        Column(printable(spelled(text)), part.cells, column.origin)
        for text, part in zip(texts, column.parts, strict=True)
    ]


def _of_grid(origin: Origin, named: list[tuple[str, Array]], observations: Array, actions: Array) -> list[Column]:
    """Arrays that begin with two axes: episodes and steps, or steps and the copies of a vector environment."""
    grid = actions.shape[:2]
    arrays = [(name, cells) for name, cells in named if cells.shape[:2] == grid or cells is observations]
    if len(observations) != len(actions) or (actions.ndim == 2 and actions.dtype.kind == "f" and len(arrays) == 2):
        message = f"{origin.title} has observations of shape {observations.shape} and actions of shape {actions.shape}."
        raise InputError(message, "Put the episodes end to end, with a row for each step and a done array.", "demos")
    states = observations.reshape(*observations.shape[:2], -1).astype(np.float64)
    moves = [np.abs(np.diff(states, axis=axis)).mean(axis=(0, 1)) + 1e-30 for axis in (0, 1) if len(states) > 1]
    if moves and observations.shape[1] == grid[1] and np.log(moves[0] / moves[1]).sum() < 0:  # a state is like the next
        arrays, grid = [(name, cells.swapaxes(0, 1)) for name, cells in arrays], grid[::-1]
    flat = [(name, cells.reshape(-1, *cells.shape[2:])) for name, cells in arrays]
    return of_episodes(origin.title, flat, np.full(grid[0], grid[1]))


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
