"""From a log's columns to recordings: which are features, which is the action, and what is left out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.errors import InputError, shell_line, suggest
from tuil_core.base.names import OBSERVATION, Advice, by_name, find, listed, match, numbered, series
from tuil_core.base.schema import Feature, Schema
from tuil_core.demos.column import Column
from tuil_core.demos.episodes import Order, find_order
from tuil_core.demos.evidence import check_precision, depends_on, separates
from tuil_core.demos.labels import known_actions, own_actions, pair_up
from tuil_core.demos.recorded import check_numbered, find_schema, recorded_schema
from tuil_core.demos.recordings import Recordings
from tuil_core.demos.request import Request
from tuil_core.demos.roles import Roles, assign_roles, find_actions


@dataclass(frozen=True)
class _Held:
    """The column that holds a feature, and the factor to the feature's unit."""

    column: Column
    factor: float = 1.0


def read_table(columns: list[Column], request: Request, own: Schema | None = None) -> Recordings:
    """`own` is the schema that the log's source states."""
    return _Table(columns, request, own).read()


def no_action(title: str, label: str, names: Sequence[str]) -> InputError:
    hint = f"Name the label's column with --action-column. {suggest(label, names)}"
    return InputError(f"{title} has no header with a column {label!r}.", hint, "action_column")


class _Table:
    def __init__(self, columns: list[Column], request: Request, own: Schema | None) -> None:
        self.request, self.origin, self.given = request, columns[0].origin, columns
        described = [] if (at := find_schema([column.name for column in columns])) is None else [columns[at]]
        self.recorded, self.own = bool(described), recorded_schema(described[0]) if described else own
        named = {stem[0] for name in (*request.features, *request.ignore) if (stem := numbered(name))}
        spread = (
            c.parts if any(find(stem, [c.name]) for stem in named) else [c] for c in columns if c not in described
        )
        self.columns = [part for parts in spread for part in parts]
        self.chosen, self.ignored = self._named(request.features, "features"), self._named(request.ignore, "ignore")
        if both := [column.name for column in self.chosen if column in self.ignored]:
            raise InputError(f"--features and --ignore both name {listed(both)}.", "Leave it out of one.", "ignore")

    def _named(self, names: Sequence[str], setting: str) -> list[Column]:
        found, headers = [], [column.name for column in self.columns]
        for name in names:
            indices = find(name, headers) or [i for i, c in enumerate(self.columns) if c.part_of == name]
            if not indices:
                raise InputError(f"{self.origin.title} has no column {name!r}.", suggest(name, headers), setting)
            if len(indices) > 1 and not self.columns[indices[0]].part_of and headers[indices[0]] != name:
                alike = listed([headers[index] for index in indices])
                raise InputError(f"{name!r} could be any of {alike}.", "Spell it exactly.", setting)
            found += [self.columns[index] for index in indices]
        return list(dict.fromkeys(found))

    def read(self) -> Recordings:
        known, claimed = self.request.schema, self._claim()
        rest = [column for column in self.columns if column not in {held.column for held in claimed}]
        actions = self._action_columns(rest)
        rest = [column for column in rest if column not in actions]
        roles = assign_roles(self.columns, actions, [held.column for held in claimed])
        space, labels, label_columns = self._actions(actions, rest, roles)
        rest = [column for column in rest if column not in label_columns]
        order = find_order(roles, len(labels))
        if known or (claimed and self.own and not self._narrows(claimed)):
            schema = known or self.own
            assert schema is not None
            held, values = self._known_features(schema, claimed, rest, roles)
        else:
            if not (self.chosen or self.recorded or claimed):
                self._reconsider(rest, roles, labels, order)
            held = [_Held(column) for column in self._own_features(claimed, rest, roles)]
            pairs = [self._feature(item.column, index, labels) for index, item in enumerate(held)]
            schema, values = Schema(tuple(feature for feature, _ in pairs), space), [values for _, values in pairs]
        if self.request.learning:
            check_precision(schema.names, values, labels)
        data = Dataset.unweighted(np.stack(values, axis=1, dtype=np.float32), labels)
        data = data.take(order.rows) if (np.diff(order.rows) < 0).any() else data
        notes = self._notes(schema, held, label_columns, roles)
        return Recordings(schema, data, order.episodes, self._rewards(roles, order), notes)

    def _claim(self) -> list[_Held]:
        """The columns that have the names of all the features, in the features' order."""
        known, own, names = self.request.schema, self.own, [column.name for column in self.columns]
        same = known and own and _layout(known) == _layout(own)
        for schema in filter(
            None, (own if not known or (same and self.recorded) else None, known, own if same else None)
        ):
            sources = by_name(schema.features, names)
            if None not in sources:
                return [_Held(self.columns[source.column], source.factor) for source in sources if source]
        if own and known and _has_keys(own) and _has_keys(known):
            message = f"{self.origin.title} has {listed(own.names)}, and the keys must give {listed(known.names)}."
            raise InputError(message, "Check --env, or name its features with --feature-names.", "demos")
        if self.recorded and not known:
            self.origin.notes.append("The recorded columns have changed, so the tree takes the features as a list.")
        return []

    def _narrows(self, claimed: list[_Held]) -> bool:
        columns = {held.column for held in claimed}
        return bool(columns & set(self.ignored) or (self.chosen and set(self.chosen) != columns))

    def _action_columns(self, columns: list[Column]) -> list[Column]:
        names = [column.name for column in columns]
        indices = find_actions(names, self.request.action_column, self.request.action_parts)
        if not indices:
            raise no_action(self.origin.title, self.request.action_column, names)
        actions = [columns[index] for index in indices]
        if both := [column.name for column in actions if column in self.chosen]:
            raise InputError(f"{listed(both)} is the action, so it cannot be a feature.", field="features")
        return actions

    def _actions(
        self, actions: list[Column], rest: list[Column], roles: Roles
    ) -> tuple[ActionSpace, Array, list[Column]]:
        """The space, each row's action, and the columns that told it."""
        request, names = self.request, None
        told = list(actions)
        if len(actions) == 1 and actions[0].kind != "arrays":
            others = [column for column in rest if column not in (*self.ignored, *self.chosen)]
            values, names = pair_up(actions[0], others, recorded=self.recorded)
            actions, told = [values], list(dict.fromkeys([*told, values, *filter(None, [names])]))
        parts = [part for column in actions for part in column.parts]
        schema = request.schema or (self.own if request.action_column == "action" else None)
        if schema and request.action_type not in (None, "continuous" if schema.actions.continuous else "discrete"):
            message = f"The environment's actions are not {request.action_type}."
            raise InputError(message, "Leave out --action-type.", "action_type")
        if schema:
            names = None if self.recorded and not schema.actions.labels else names
            space, labels = schema.actions, known_actions(parts, names, schema.actions, closed=request.learning)
        else:
            self.own = None

            def apart(first: Array, second: Array) -> bool:
                return separates([column.comparable for column in self._candidates(rest, roles)], first, second)

            space, labels = own_actions(parts, names, request.action_type, apart)
            if space.labels and not request.action_type:
                check_numbered(self.given, space.names)
        return space, space.batch(labels), told

    def _candidates(self, columns: Sequence[Column], roles: Roles) -> list[Column]:
        """The columns that may be features, with their arrays spread out."""
        kept = self.chosen or [
            column for column in columns if column not in roles.reasons and column not in self.ignored
        ]
        return [part for column in kept for part in column.parts]

    def _reconsider(self, rest: list[Column], roles: Roles, labels: Array, order: Order) -> None:
        """A name alone does not rule out a column on which the actions depend."""
        doubted = [c for c in (*roles.clocks, *roles.suspects) if c not in self.ignored and c.kind != "arrays"]
        if not doubted:
            return
        ignored = [column for column in roles.unassigned(self.ignored) if column.kind == "numbers"]
        others = [column.comparable for column in (*self._candidates(rest, roles), *ignored)]
        if order.episodes is not None:  # a late step may only show that a better policy lasts longer
            others.append(np.bincount(order.episodes)[order.episodes][np.argsort(order.rows)])
        for column in doubted:
            repeats = len(pd.unique(column.comparable)) <= len(labels) / 3
            if not (repeats or column in roles.suspects or order.episodes is None):
                continue
            if not depends_on(column.comparable, others, labels):
                continue
            if column in roles.suspects:
                roles.doubts[column] = "may be known only after the action"
            elif repeats or column is roles.step:
                self.origin.notes.append(f"The actions depend on {column.name}, so it is a feature.")
            else:
                self.origin.notes.append(f"The actions change with {column.name}. To use it, list it in --features.")
                continue
            del roles.reasons[column]

    def _settled(self, columns: list[Column], roles: Roles) -> list[Column]:
        if not self.chosen and (doubtful := [column for column in columns if column in roles.doubts]):
            quoted = shell_line(",".join(column.name for column in doubtful))
            message = f"In {self.origin.title}, the column {doubtful[0].name} {roles.doubts[doubtful[0]]}."
            hint = f"Pass --ignore {quoted} if so, or else list the features with --features."
            raise InputError(message, hint, "ignore")
        return columns

    def _own_features(self, claimed: list[_Held], rest: list[Column], roles: Roles) -> list[Column]:
        columns = self._settled(self._candidates([held.column for held in claimed] or rest, roles), roles)
        if not columns:
            others = listed([f"{column.name} ({roles.reasons.get(column, 'ignored')})" for column in rest])
            hint = f"Choose among {others} with --features." * bool(rest)
            raise InputError(f"{self.origin.title} has no column for a feature.", hint, "features")
        names = [column.name for column in columns]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(
                f"{self.origin.title} has two columns called {twice!r}.", "Give each its own name.", "demos"
            )
        runs = [run for stem, run in series(names).items() if stem in OBSERVATION and len(run) == len(names)]
        return [columns[index] for index in runs[0]] if runs and not self.chosen else columns

    def _feature(self, column: Column, index: int, labels: Array) -> tuple[Feature, Array]:
        feature = Feature(column.name, path=(index,))
        if column.kind == "times":
            raise column.fault(0, "holds a time, which a tree cannot test", "Turn it into a number, such as the hour.")
        if column.kind == "flags":
            return replace(feature, low=0, high=1, integer=True, labels=("False", "True")), column.numbers
        if column.kind != "words":
            return feature, column.numbers
        apart = partial(separates, list(labels.reshape(len(labels), -1).T))
        codes, words = column.words(literal=column in self.chosen, flag="--features with its name", apart=apart)
        return replace(feature, low=0, high=len(words) - 1, integer=True, labels=words, worded=True), codes

    def _known_features(
        self, schema: Schema, claimed: list[_Held], rest: list[Column], roles: Roles
    ) -> tuple[list[_Held], list[Array]]:
        if claimed and (
            dropped := [
                h.column.name
                for h in claimed
                if h.column in self.ignored or (self.chosen and h.column not in self.chosen)
            ]
        ):
            message = f"With --env the tree sees every feature, so {listed(dropped)} cannot be left out."
            hint = "Train without --env, and then score the tree with tuil evaluate --env."
            raise InputError(message, hint, "ignore" if self.ignored else "features")
        if claimed and (extra := [c.name for c in self.chosen if c not in {held.column for held in claimed}]):
            raise InputError(
                f"The environment has no feature {listed(extra)}.", "Train without --env to use it.", "features"
            )
        if not claimed:
            columns = self._candidates(rest, roles)
            states = [c for c in columns if len(columns) == 1 or find(c.part_of or c.name, OBSERVATION)]
            if schema.features[0].size and len(states) == 1 < len(schema.features):
                return [_Held(states[0])], list(_unpacked(states[0], schema).T)
            remedy = "Rename the columns, or give --feature-names with their names in the environment's order."
            advice = Advice(self.origin.title, "The environment", remedy, "demos")
            if not self.request.learning:
                advice = Advice(self.origin.title, "The tree", "Rename the columns.", "demos")
            try:
                sources = match(schema.features, [column.name for column in columns], advice)
            except InputError:
                self._settled(columns, roles)
                raise
            claimed = [_Held(columns[source.column], source.factor) for source in sources]
        return claimed, [_values(held, feature) for held, feature in zip(claimed, schema.features, strict=True)]

    def _rewards(self, roles: Roles, order: Order) -> Array | InputError:
        if roles.reward is None:
            message = f"--objective return needs rewards, and {self.origin.title} has no column called reward."
            return InputError(message, "Add one, or leave out --objective.", "objective")
        if order.shuffled:
            message = f"The rows of {self.origin.title} do not follow each other, so its returns are unknown."
            return InputError(message, "Add episode and step columns, or leave out --objective.", "objective")
        try:
            if len(parts := roles.reward.parts) > 1:
                raise roles.reward.fault(0, "holds several rewards", "Add them up, or leave out --objective.")
            return parts[0].numbers.astype(np.float64)[order.rows]
        except InputError as error:
            return error

    def _notes(self, schema: Schema, held: list[_Held], actions: list[Column], roles: Roles) -> list[str]:
        used = {item.column for item in held} | set(actions)
        sources = [item.column.name for item in held]
        if len(held) == len(schema.features):
            pairs = zip(sources, schema.names, strict=True)
            sources = [source if source == name else f"{source} as {name}" for source, name in pairs]
        notes = [f"Features: {listed(sources, 40)}. Action: {listed([column.name for column in actions])}."]
        notes += [
            f"The column {h.column.name} was multiplied by {h.factor:.6g} for its unit." for h in held if h.factor != 1
        ]
        left_out = defaultdict(list)
        for column in self.columns:
            if column not in used and column.name not in {item.column.part_of for item in held}:
                otherwise = "not in --features" if self.chosen else "not one of the features"
                reason = "by --ignore" if column in self.ignored else roles.reasons.get(column, otherwise)
                left_out[reason].append(column.name)
        parts = [f"{listed(names, 40)} ({reason})" for reason, names in left_out.items()]
        return [*notes, f"Left out: {'; '.join(parts) or 'no column'}.", *self.origin.notes]


def _layout(schema: Schema) -> object:
    return schema.scene, [(feature.path, feature.stride, feature.size) for feature in schema.features]


def _has_keys(schema: Schema) -> bool:
    return any(isinstance(part, str) for feature in schema.features for part in feature.path)


def _unpacked(column: Column, schema: Schema) -> Array:
    """The features of a column of packed states."""
    states = Feature(column.name, low=0, high=schema.features[0].size * schema.features[0].stride - 1, integer=True)
    distinct, rows = np.unique(_values(_Held(column), states).astype(np.int64), return_inverse=True)
    return schema.encode(distinct)[rows]


def _values(held: _Held, feature: Feature) -> Array:
    column = held.column
    if feature.worded or (column.kind == "words" and feature.labels):
        return column.among(feature.labels)
    values = column.numbers if held.factor == 1 else column.numbers * held.factor
    if feature.integer and (odd := (values % 1 != 0) | (values < feature.low) | (values > feature.high)).any():
        hint = f"It takes whole numbers from {feature.low:g} to {feature.high:g}."
        raise column.fault(odd.argmax(), f"holds {values[odd.argmax()]:g}", hint)
    return values
