"""The table that `record` writes, which carries its environment's schema in its last column."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tuil_core.base.errors import InputError
from tuil_core.base.names import key
from tuil_core.base.schema import Feature, Schema
from tuil_core.base.spreadsheet import to_csv
from tuil_core.demos.column import Column
from tuil_core.demos.vocabulary import OWN
from tuil_core.envs.rollout import Trace

SCHEMA = f"{OWN}_schema"
_LONGEST_CELL = 32_767  # Excel's limit
_ROWS_A_COPY = 20  # the schema stands at the start of each episode, unless they are shorter than this

# The first feature and the actions of each environment that tuil 0.1.0 recorded with words alone.
_UNNUMBERED = {
    "cart_position": "push_left push_right",
    "position": "push_left coast push_right",
    "cos_shoulder": "torque_negative no_torque torque_positive",
    "x": "idle fire_left fire_main fire_right",
    "row": "left down right up south north east west pick_up drop_off",
    "player_sum": "stick hit",
}


def to_table(schema: Schema, steps: Trace, delimiter: str) -> str:
    actions = schema.actions
    if actions.continuous:
        labels, columns = [f"action_{index}" for index in range(len(actions.names))], list[Any](steps.actions.T)
    else:
        names = np.array(actions.names, dtype=object)[actions.index(steps.actions)]
        labels, columns = ["action", "action_value"], [names.tolist(), steps.actions.tolist()]
    taken = set(map(key, schema.names))
    own = ["episode", "step", *labels, "reward", SCHEMA]
    while taken & set(map(key, own)):
        own = [f"{OWN}_{name}" for name in own]
    described, starts = np.full(len(steps), "", dtype=object), np.flatnonzero(steps.step == 0)
    described[starts[np.unique(starts // _ROWS_A_COPY, return_index=True)[1]]] = _describe(schema)
    # float32 scalars print with the fewest digits that read back exactly
    cells = [steps.episode.tolist(), steps.step.tolist(), *steps.observations.T, *columns, steps.rewards.tolist()]
    header = [*own[:2], *schema.names, *own[2:]]
    return to_csv([header], delimiter) + to_csv(zip(*cells, described, strict=True), delimiter)


def _describe(schema: Schema) -> str:
    """Its JSON without the defaults, or nothing where a spreadsheet would cut that short."""
    data, plain = schema.to_json(), Schema((Feature(""),), schema.actions).to_json()["features"][0]
    data["features"] = [{k: v for k, v in item.items() if v != plain[k] or k == "name"} for item in data["features"]]
    text = json.dumps(data, separators=(",", ":"))
    return text if len(text) <= _LONGEST_CELL else ""


def find_schema(names: Sequence[str]) -> int | None:
    """The column of schemas. Where a feature has its name too, it is the one with more prefixes."""
    found = [index for index, name in enumerate(names) if re.fullmatch(f"({OWN})+schema", key(name))]
    return max(found, key=lambda index: len(names[index]), default=None)


def recorded_schema(column: Column) -> Schema | None:
    """The schema in a table's cells. There is none if all their rows were removed."""
    (codes, cells), schemas = pd.factorize(column.cells), []
    for code, cell in enumerate(cells.tolist()):
        if not isinstance(cell, str) or not cell.strip():
            continue
        row = (codes == code).argmax()
        try:
            schemas.append(Schema.from_json(json.loads(cell)))
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise column.fault(row, "is not as tuil wrote it", "Empty that cell, or record again.") from error
        if schemas[-1] != schemas[0]:
            raise column.fault(row, "describes another environment than the rows above", "Give each its own table.")
    return schemas[0] if schemas else None


def check_numbered(columns: Sequence[Column], words: Sequence[str]) -> None:
    """Refuse an early recording of a built-in environment, whose words are not what the environment takes."""
    names = [column.name for column in columns]
    if names[:2] + names[-2:] == ["episode", "step", "action", "reward"] and set(words) <= set(
        _UNNUMBERED.get(names[2], "").split()
    ):
        message = f"{columns[0].origin.title} looks recorded by tuil 0.1.0, which left out the actions' numbers."
        raise InputError(message, "Add --env, record it again, or keep the words with --action-type discrete.", "env")
