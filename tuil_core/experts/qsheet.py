"""A Q-table saved as text: a row for each state and a column for each action."""

import csv
from pathlib import Path

import numpy as np

from tuil_core.base import files
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.names import look_up
from tuil_core.base.schema import Schema

_HINT = "Give a row for each state and a column for each action. For recordings, use --demos."


def read_q_sheet(path: Path, schema: Schema, states: int) -> Array:
    """A header, and a first column that numbers the states, are recognised by the rows and columns that they add."""
    lines = files.read_text(path).splitlines()
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip(" \t,;")]
    delimiter = next((mark for mark in "\t;," if numbered and mark in numbered[-1][1]), " ")
    cells = csv.reader(
        (line.strip(" ").lstrip("# ") for _, line in numbered), delimiter=delimiter, skipinitialspace=True
    )
    rows, actions = [[cell.strip() for cell in row] for row in cells], len(schema.actions.names)
    while rows and not any(row[-1] for row in rows):
        rows = [row[:-1] for row in rows]
    if len(rows) == states + 1 and (at := look_up("state", rows[0])):
        rows = [[*row[at : at + 1], *row[:at], *row[at + 1 :]] for row in rows]
    header = rows[0][-actions:] if len(rows) == states + 1 and _is_header(rows[0][-actions:]) else None
    if len(rows) - bool(header) != states:
        raise InputError(f"{path} has {len(rows):,} rows, and the environment has {states:,} states.", _HINT, "expert")
    table = np.zeros((states, len(rows[-1])))
    for index, ((number, _), row) in enumerate(zip(numbered[-states:], rows[-states:], strict=True)):
        if len(row) != table.shape[1] or None in (values := list(map(_number, row))):
            raise InputError(f"{path}, line {number}: expected {table.shape[1]} numbers.", _HINT, "expert")
        table[index] = values
    if table.shape[1] == actions + 1:
        order = np.argsort(table[:, 0])
        table = table[order, 1:] if np.array_equal(table[order, 0] - table[:, 0].min(), np.arange(states)) else table
    return table[:, _columns(path, header, schema)] if header and table.shape[1] == actions else table


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace("−", "-").replace("∞", "inf").replace(",", "."))
    except ValueError:
        return None


def _is_header(cells: list[str]) -> bool:
    """pandas calls unnamed columns 0, 1, 2 and so on."""
    return all(_number(cell) is None for cell in cells) or sorted(cells) == sorted(map(str, range(len(cells))))


def _columns(path: Path, header: list[str], schema: Schema) -> list[int]:
    """Each action's column: by its name or its number, or in order where no header names an action."""
    actions = schema.actions
    for names in (actions.names, list(map(str, actions.values))):
        found = [look_up(name, header) for name in names]
        if None not in found:
            return [index or 0 for index in found]
    if any(look_up(name, header) is not None for name in actions.names):
        message = f"{path} has the columns {', '.join(header)}, and the actions are {', '.join(actions.names)}."
        raise InputError(message, "Give --action-names with the file's words, in the environment's order.", "expert")
    return list(range(len(header)))
