"""A log's features: its own columns, or those that hold the features of a schema."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.names import OBSERVATION, Advice, by_name, find, listed, match, series
from tuil_core.base.schema import Feature, Schema
from tuil_core.demos.column import Column
from tuil_core.demos.evidence import separates
from tuil_core.demos.roles import Roles
from tuil_core.demos.selection import Selection


@dataclass(frozen=True)
class Held:
    """The column that holds a feature, and the factor to the feature's unit."""

    column: Column
    factor: float = 1.0


def claim(columns: Sequence[Column], known: Schema | None, own: Schema | None, *, recorded: bool) -> list[Held]:
    """The columns with the names of all the features, if there are such. `own` is the schema that the log states."""
    schemas = [known or own]
    if known and own and _layout(known) == _layout(own):  # one environment, perhaps under other names
        schemas = [own, known] if recorded else [known, own]
    for schema in filter(None, schemas):
        sources = by_name(schema.features, [column.name for column in columns])
        if None not in sources:
            return [Held(columns[source.column], source.factor) for source in sources if source]
    if own and known and _has_keys(own) and _has_keys(known):
        message = f"{columns[0].origin.title} has {listed(own.names)}, and the keys must give {listed(known.names)}."
        raise InputError(message, "Check --env, or name its features with --feature-names.", "demos")
    return []


def _layout(schema: Schema) -> object:
    return schema.scene, [(feature.path, feature.stride, feature.size) for feature in schema.features]


def _has_keys(schema: Schema) -> bool:
    return any(isinstance(part, str) for feature in schema.features for part in feature.path)


def own_columns(among: Sequence[Column], selection: Selection, roles: Roles) -> list[Column]:
    """The features' columns in a log that has no schema, in the order that its tree takes them."""
    columns, title = selection.candidates(among, roles), selection.origin.title
    selection.refuse_doubts(columns, roles)
    if not columns:
        others = listed([f"{column.name} ({roles.reasons.get(column, 'ignored')})" for column in among])
        hint = f"Choose among {others} with --features." * bool(among)
        raise InputError(f"{title} has no column for a feature.", hint, "features")
    names = [column.name for column in columns]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{title} has two columns called {twice!r}.", "Give each its own name.", "demos")
    runs = [run for stem, run in series(names).items() if stem in OBSERVATION and len(run) == len(names)]
    return [columns[index] for index in runs[0]] if runs and not selection.chosen else columns


def own_feature(column: Column, index: int, labels: Array, *, literal: bool) -> tuple[Feature, Array]:
    """A column as a feature, and its values. Doubtful words are refused unless they are `literal`."""
    feature = Feature(column.name, path=(index,))
    if column.kind == "times":
        raise column.fault(0, "holds a time, which a tree cannot test", "Turn it into a number, such as the hour.")
    if column.kind == "flags":
        return replace(feature, low=0, high=1, integer=True, labels=("False", "True")), column.numbers
    if column.kind != "words":
        return feature, column.numbers
    apart = partial(separates, list(labels.reshape(len(labels), -1).T))
    codes, words = column.words(literal=literal, flag="--features with its name", apart=apart)
    return replace(feature, low=0, high=len(words) - 1, integer=True, labels=words, worded=True), codes


def matched(schema: Schema, among: Sequence[Column], selection: Selection, roles: Roles, needer: str) -> list[Held]:
    """The columns for a schema's features, where no plain claim was found. One may hold packed states."""
    columns = selection.candidates(among, roles)
    states = [column for column in columns if len(columns) == 1 or find(column.part_of or column.name, OBSERVATION)]
    if schema.features[0].size and len(states) == 1 < len(schema.features):
        return [Held(states[0])]
    remedy = "Rename the columns, or train with --feature-names that give their names in the environment's order."
    advice = Advice(selection.origin.title, needer, remedy, "demos")
    try:
        sources = match(schema.features, [column.name for column in columns], advice)
    except InputError:
        selection.refuse_doubts(columns, roles)
        raise
    return [Held(columns[source.column], source.factor) for source in sources]


def known_values(schema: Schema, held: Sequence[Held]) -> list[Array]:
    """Each feature's values."""
    if len(held) == len(schema.features):
        return list(map(_values, held, schema.features))
    first = schema.features[0]
    packed = _values(held[0], Feature("state", low=0, high=first.size * first.stride - 1, integer=True))
    distinct, rows = np.unique(packed.astype(np.int64), return_inverse=True)
    return list(schema.encode(distinct)[rows].T)


def _values(held: Held, feature: Feature) -> Array:
    column = held.column
    if feature.worded or (column.kind == "words" and feature.labels):
        return column.among(feature.labels)
    values = column.numbers if held.factor == 1 else column.numbers * held.factor
    if feature.integer and (odd := (values % 1 != 0) | (values < feature.low) | (values > feature.high)).any():
        hint = f"It takes whole numbers from {feature.low:g} to {feature.high:g}."
        raise column.fault(odd.argmax(), f"holds {values[odd.argmax()]:g}", hint)
    return values
