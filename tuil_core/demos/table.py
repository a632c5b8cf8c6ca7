"""What the columns of a table mean: which are features, which is the action, and which only keep count."""

from functools import partial
from pathlib import Path

import numpy as np

from tuil_core.base.actions import ActionSpace, DiscreteActions
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError, suggest
from tuil_core.base.schema import Feature, Schema
from tuil_core.base.spreadsheet import from_cell
from tuil_core.demos.recordings import Recordings, actions_seen
from tuil_core.demos.sheet import Column, NoHeaderError, Sheet, folded

EPISODE = "episode"
_BOOKKEEPING = (EPISODE, "step", "reward", "terminated", "truncated", "done")  # in a table that has episodes
_INDEX = ("", "unnamed: 0")  # row numbers, as pandas and R write them


def read_table(path: Path, action_column: str, schema: Schema | None) -> Recordings:
    label = folded(action_column)
    try:
        sheet = Sheet(path, lambda names: bool(_action_columns(names, label)), partial(_wanted, path, label, schema))
    except NoHeaderError as error:
        hint = f"Name the label's column with --action-column. {suggest(action_column, error.args[0])}"
        raise InputError(f"{path} has no header with a column {action_column!r}.", hint, "action_column") from error
    count = len(_action_columns(sheet.names, label))
    labels, columns = sheet.columns[:count], sheet.columns[count:]
    grouped = columns and folded(columns[-1].name) == EPISODE
    episodes = columns.pop().values if grouped else np.arange(len(sheet.lines))
    if schema is None:
        schema = Schema(tuple(_feature(column, index) for index, column in enumerate(columns)), _actions(labels))
    if len(columns) == 1 and schema.features[0].size:
        states = _values(sheet, columns[0], (), tuple(range(schema.features[0].size * schema.features[0].stride)))
        observations = schema.encode(states.astype(np.int64))
    else:
        pairs = zip(columns, schema.features, strict=True)
        observations = np.column_stack([_values(sheet, column, f.labels).astype(np.float32) for column, f in pairs])
    names = () if schema.actions.continuous else schema.actions.names
    actions = np.column_stack([_values(sheet, column, names, schema.actions.values) for column in labels])
    return Recordings.of(path, schema, observations, actions, episodes)


def _key(name: str) -> str:
    return folded(from_cell(name))


def _action_columns(names: list[str], label: str) -> list[int]:
    """The column with that name, or else `action_0`, `action_1`, … for a continuous action."""
    keys = [_key(name) for name in names]
    if label in keys:
        return [keys.index(label)]
    indices: list[int] = []
    while (key := f"{label}_{len(indices)}") in keys:
        indices.append(keys.index(key))
    return indices


def _wanted(path: Path, label: str, schema: Schema | None, names: list[str]) -> list[int]:
    """The indices of the action's columns, then the features', then the episode's if there is one."""
    keys, actions = [_key(name) for name in names], _action_columns(names, label)
    if twice := next((name for name, key in zip(names, keys, strict=True) if key and keys.count(key) > 1), None):
        raise InputError(f"{path} has two columns called {twice!r}.", "Give each its own name.", "demos")
    episode = [keys.index(EPISODE)] if EPISODE in keys and label != EPISODE else []
    ignored = (*_INDEX, *(_BOOKKEEPING if episode or schema else ()))
    features = [index for index, key in enumerate(keys) if index not in actions and key not in ignored]
    if not features:
        raise InputError(f"{path} has no column for a feature.", field="demos")
    if schema is not None:
        known = list(map(folded, schema.names))
        found = [keys[index] for index in features]
        if set(known) <= set(keys):
            features = [keys.index(name) for name in known]
        elif not _fits_in_order(found, known, packed=bool(schema.features[0].size)):
            message = f"{path} has the feature columns {', '.join(names[index] for index in features[:12])}."
            raise InputError(message, f"The environment needs {', '.join(schema.names[:12])}.", "demos")
    return actions + features + episode


def _fits_in_order(found: list[str], known: list[str], *, packed: bool) -> bool:
    if len(found) != len(known):
        return packed and len(found) == 1
    return all(name == wanted or name not in known for name, wanted in zip(found, known, strict=True))


def _words(column: Column) -> tuple[str, ...]:
    return tuple(sorted(map(from_cell, column.spellings), key=folded))


def _feature(column: Column, index: int) -> Feature:
    name = from_cell(column.name)
    if column.words:
        return Feature(name, "", 0, len(column.words) - 1, True, _words(column), (index,))
    return Feature(name, path=(index,))


def _actions(columns: list[Column]) -> ActionSpace:
    if len(columns) == 1 and columns[0].words:
        return DiscreteActions.named(*_words(columns[0]))
    return actions_seen(np.column_stack([c.values for c in columns]), tuple(from_cell(c.name) for c in columns))


def _values(sheet: Sheet, column: Column, words: tuple[str, ...], allowed: tuple[int, ...] = ()) -> Array:
    """A column as numbers. Each of `words` stands for the value at its index in `allowed`, or else for its index."""
    values = column.values
    if not column.words:
        if allowed and not (legal := np.isin(values, allowed)).all():
            what = f"the column {column.name} holds {values[legal.argmin()]:g}"
            raise sheet.fault(
                sheet.lines[legal.argmin()], what, f"It takes whole numbers from {allowed[0]} to {allowed[-1]}."
            )
        return values
    meanings = dict(zip(map(folded, words), allowed or range(len(words)), strict=False))
    if len(words) in (0, 2):
        meanings = {"false": 0, "true": 1} | meanings
    for index, word in enumerate(column.spellings):
        if _key(word) not in meanings:
            line = sheet.lines[(values == index).argmax()]
            raise sheet.fault(
                line, f"the column {column.name} holds {word!r}", suggest(word, words) or "It takes numbers."
            )
    return np.array([meanings[_key(word)] for word in column.spellings], dtype=np.float64)[values.astype(np.intp)]
