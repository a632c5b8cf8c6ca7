"""From a log's columns to recordings: its actions, features, episodes and rewards, and what was left out."""

from collections.abc import Sequence

import numpy as np

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.errors import InputError, suggest
from tuil_core.base.names import listed
from tuil_core.base.schema import Schema
from tuil_core.demos.column import Column
from tuil_core.demos.episodes import Order, find_order
from tuil_core.demos.evidence import check_precision, separates
from tuil_core.demos.features import Held, claim, known_values, matched, own_columns, own_feature
from tuil_core.demos.labels import known_actions, own_actions, pair_up
from tuil_core.demos.recorded import check_numbered, find_schema, recorded_schema
from tuil_core.demos.recordings import Recordings
from tuil_core.demos.request import Request
from tuil_core.demos.roles import assign_roles, find_actions
from tuil_core.demos.selection import Selection


def read_table(columns: list[Column], request: Request, own: Schema | None = None) -> Recordings:
    """`own` is the schema that the log's source states."""
    return _Table(columns, request, own).read()


def no_action(title: str, label: str, names: Sequence[str]) -> InputError:
    hint = f"Name the label's column with --action-column. {suggest(label, names)}"
    return InputError(f"{title} has no header with a column {label!r}.", hint, "action_column")


class _Table:
    """Columns are given out in turn: to the features that a schema names, to the action, and then by their roles."""

    def __init__(self, columns: list[Column], request: Request, own: Schema | None) -> None:
        self.request, self.origin = request, columns[0].origin
        at = find_schema([column.name for column in columns])
        self.recorded, self.own = at is not None, own if at is None else recorded_schema(columns[at])
        self.selection = Selection([column for index, column in enumerate(columns) if index != at], request)
        self.claimed = claim(self.selection.columns, request.schema, self.own, recorded=self.recorded)
        if self.recorded and not self.claimed and not request.schema:
            self.origin.notes.append("The recorded columns have changed, so the tree takes the features as a list.")
        named = {held.column for held in self.claimed}
        self.rest = [column for column in self.selection.columns if column not in named]
        self.acting = self._action_columns()
        self.roles = assign_roles(self.selection.columns, self.acting, named)

    def read(self) -> Recordings:
        space, labels = self._actions()
        order = find_order(self.roles, len(labels))
        schema, held, values = self._known_features() or self._own_features(space, labels, order)
        if self.request.learning:
            check_precision(schema.names, values, labels)
        data = Dataset.unweighted(np.stack(values, axis=1, dtype=np.float32), labels)
        data = data.take(order.rows) if (np.diff(order.rows) < 0).any() else data
        return Recordings(schema, data, order.episodes, self._rewards(order), self._notes(schema, held))

    @property
    def _free(self) -> list[Column]:
        return [column for column in self.rest if column not in self.acting]

    def _action_columns(self) -> list[Column]:
        names = [column.name for column in self.rest]
        indices = find_actions(names, self.request.action_column, self.request.action_parts)
        if not indices:
            raise no_action(self.origin.title, self.request.action_column, names)
        actions = [self.rest[index] for index in indices]
        if both := [column.name for column in actions if column in self.selection.chosen]:
            raise InputError(f"{listed(both)} is the action, so it cannot be a feature.", field="features")
        return actions

    def _actions(self) -> tuple[ActionSpace, Array]:
        """The space, and each row's action."""
        request, selection, columns, names = self.request, self.selection, self.acting, None
        if len(columns) == 1 and columns[0].kind != "arrays":
            others = [column for column in self._free if column not in (*selection.ignored, *selection.chosen)]
            values, names = pair_up(columns[0], others, recorded=self.recorded)
            self.acting, columns = list(dict.fromkeys([*columns, values, names or values])), [values]
        parts = [part for column in columns for part in column.parts]
        if schema := request.schema or self._stated:
            space = schema.actions
            if request.action_type not in (None, "continuous" if space.continuous else "discrete"):
                message = f"The environment's actions are not {request.action_type}."
                raise InputError(message, "Leave out --action-type.", "action_type")
            names = None if self.recorded and not space.labels else names
            return space, space.batch(known_actions(parts, names, space, closed=request.learning))

        def apart(first: Array, second: Array) -> bool:
            features = selection.candidates([held.column for held in self.claimed] or self._free, self.roles)
            return separates([column.comparable for column in features], first, second)

        space, labels = own_actions(parts, names, request.action_type, apart)
        if space.labels and not request.action_type:
            check_numbered(selection.columns, space.names)
        return space, space.batch(labels)

    @property
    def _stated(self) -> Schema | None:
        """The log's own schema, unless another column is to be predicted."""
        return self.own if self.request.action_column == "action" else None

    def _known_features(self) -> tuple[Schema, list[Held], list[Array]] | None:
        """The features of the environment or the tree, or else all those of the log's own schema."""
        schema, selection, held = self.request.schema, self.selection, self.claimed
        columns = [item.column for item in held]
        removed, added = selection.removes(columns), selection.adds(columns)
        if schema is None:
            schema = self._stated if held and not removed and not added else None
        elif not held:
            needer = "The environment" if self.request.learning else "The tree"
            held = matched(schema, self._free, selection, self.roles, needer)
        elif removed:
            message = f"With --env the tree sees every feature, so {listed(removed)} cannot be left out."
            hint = "Train without --env, and then score the tree with tuil evaluate --env."
            raise InputError(message, hint, "ignore" if selection.ignored else "features")
        elif added:
            message = f"The environment has no feature {listed(added)}."
            raise InputError(message, "Train without --env to use it.", "features")
        return (schema, held, known_values(schema, held)) if schema else None

    def _own_features(self, space: ActionSpace, labels: Array, order: Order) -> tuple[Schema, list[Held], list[Array]]:
        if not self.recorded and not self.claimed:
            self.selection.reconsider(self._free, self.roles, labels, order)
        columns = own_columns([held.column for held in self.claimed] or self._free, self.selection, self.roles)
        found = (own_feature(c, index, labels, literal=c in self.selection.chosen) for index, c in enumerate(columns))
        features, values = zip(*found, strict=True)
        return Schema(features, space), list(map(Held, columns)), list(values)

    def _rewards(self, order: Order) -> Array | InputError:
        if (column := self.roles.reward) is None:
            message = f"--objective return needs rewards, and {self.origin.title} has no column called reward."
            return InputError(message, "Add one, or leave out --objective.", "objective")
        if order.shuffled:
            message = f"The rows of {self.origin.title} do not follow each other, so its returns are unknown."
            return InputError(message, "Add episode and step columns, or leave out --objective.", "objective")
        try:
            if len(column.parts) > 1:
                raise column.fault(0, "holds several rewards", "Add them up, or leave out --objective.")
            return column.parts[0].numbers.astype(np.float64)[order.rows]
        except InputError as error:
            return error

    def _notes(self, schema: Schema, held: list[Held]) -> list[str]:
        sources = [item.column.name for item in held]
        if len(held) == len(schema.features):
            pairs = zip(sources, schema.names, strict=True)
            sources = [source if source == name else f"{source} as {name}" for source, name in pairs]
        return [
            f"Features: {listed(sources, 40)}. Action: {listed([column.name for column in self.acting])}.",
            *(
                f"The column {h.column.name} was multiplied by {h.factor:.6g} for its unit."
                for h in held
                if h.factor != 1
            ),
            f"Left out: {self.selection.left_out([*(item.column for item in held), *self.acting], self.roles)}.",
            *self.origin.notes,
        ]
