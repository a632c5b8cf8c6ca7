"""CSV that a spreadsheet opens without running any of it."""

import csv
import io
from collections.abc import Iterable
from typing import Any

_FORMULA_STARTS = tuple("=+-@\t\r")


def to_cell(value: Any) -> Any:
    """Text that would start a formula gets an apostrophe in front."""
    return f"'{value}" if isinstance(value, str) and value.lstrip("' ").startswith(_FORMULA_STARTS) else value


def from_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and to_cell(text[1:]) == text else text


def to_csv(rows: Iterable[Iterable[Any]], delimiter: str = ",") -> str:
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator="\n").writerows(map(to_cell, row) for row in rows)
    return buffer.getvalue()
