"""CSV and TSV. This finds the header, the delimiter and the decimal mark, and pandas reads the rows."""

import csv
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from tuil_core.base import files
from tuil_core.base.errors import InputError, printable
from tuil_core.base.names import spelled
from tuil_core.base.schema import MAX_FEATURES
from tuil_core.base.spreadsheet import from_cell
from tuil_core.demos.column import GROUPED, NUMBER, Column, Origin

MAX_BYTES = 2**30
MAX_COLUMNS = 2 * MAX_FEATURES + 100  # a state, the next one, and the rest of a transition
_HEADER_LINES, _LONGEST_LINE, _SAMPLED_CELLS = 50, 2**20, 5_000
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|avg)\W*", re.IGNORECASE)
_TYPED = re.compile(rf"{NUMBER.pattern}|true|false|#.*|", re.IGNORECASE)  # what may start a column that is not text


class NoHeaderError(Exception):
    """Its argument is the line that looks most like a header."""


@dataclass(frozen=True)
class _Layout:
    """`start` counts the lines down to the header's last. Where that is `commented`, other lines may be too."""

    path: Path
    delimiter: str
    names: list[str]
    start: int
    commented: bool

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with its first line. pandas keeps no line numbers, so messages get theirs from here."""
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            lines = islice(file, self.start, None)
            reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
            line = self.start + 1
            try:
                for cells in reader:
                    yield line, cells
                    line = self.start + reader.line_num + 1
            except csv.Error as error:
                raise self.fault(line, str(error), "Look for a stray quotation mark.") from error

    def fault(self, line: int, what: str, hint: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {what}.", hint, "demos")

    def check_widths(self) -> None:
        for line, cells in self.records():
            width = len(self.names)
            if self.commented and "".join(cells).startswith("#"):
                continue
            if "".join(cells[width:]).strip() or (len(cells) < width and "".join(cells).strip()):
                hint = "With decimal commas, save it with semicolons." * (len(cells) > width)
                raise self.fault(line, f"there are {len(cells)} cells, and the header has {width}", hint)


def read_sheet(path: Path, is_header: Callable[[list[str]], bool]) -> list[Column]:
    """The header is the first line that `is_header` accepts."""
    files.check_size(path, path.stat().st_size, MAX_BYTES)
    layout = _find_header(path, is_header)
    if (width := len(layout.names)) > MAX_COLUMNS:
        raise InputError(f"{path} has {width:,} columns, and tuil takes {MAX_FEATURES:,} features.", field="demos")
    sample = [cells for _, cells in islice(layout.records(), _SAMPLED_CELLS // width + 1)]
    decimal, sure = _decimal_mark(sample, layout.delimiter)
    frame = _read_rows(layout, decimal, sample)
    filled = frame.notna().any(axis=1)
    if layout.commented and frame[0].dtype.kind == "O":
        filled &= ~frame[0].astype(str).str.fullmatch("#( .*)?", na=False)
    kept = np.flatnonzero(filled)
    if not len(kept):
        raise InputError(f"{path} has no rows below its header.", field="demos")
    frame = frame.take(kept) if len(kept) < len(frame) else frame
    gaps = frame[width - 1].isna()
    if frame.iloc[:, width:].notna().any(axis=None) or (gaps.any() and gaps.iloc[:-1].mean() < 0.5):
        layout.check_widths()

    def locate(row: int) -> str:
        return f"line {next(islice(layout.records(), kept[row], None))[0]}"

    origin, last = Origin(str(path), locate, decimal, sure), frame[0].iloc[-1]
    if _SUMMARY.fullmatch(str(last)) and (frame[0] == last).sum() == 1 < len(frame):
        raise origin.fault(len(frame) - 1, f"the row {last!r} sums up the others", "Remove it.")
    return [Column(name, frame[index].to_numpy(), origin) for index, name in enumerate(layout.names)]


def _read_rows(layout: _Layout, decimal: str, sample: list[list[str]]) -> pd.DataFrame:
    """Only an empty cell is missing, so `NA` stays a word. Blank rows are kept, so that rows can be counted."""
    width, first = max(map(len, [layout.names, *sample])), sample[0] if sample else []
    texts = [index for index, cell in enumerate(first) if not _TYPED.fullmatch(cell.strip())]
    with layout.path.open(encoding="utf-8-sig") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # `Column` reads a mix of numbers and text
        for _ in range(layout.start):
            file.readline()
        try:
            return pd.read_csv(
                file,
                sep=layout.delimiter,
                decimal=decimal,
                names=range(width),
                dtype=dict.fromkeys(texts, object),  # spares the way to Arrow's strings and back
                index_col=False,
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,
            )
        except pd.errors.ParserError:
            layout.check_widths()
            raise


def _find_header(path: Path, is_header: Callable[[list[str]], bool]) -> _Layout:
    with path.open(encoding="utf-8-sig") as file:
        lines = list(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _HEADER_LINES))
    widest: list[str] = []
    for number, line in enumerate(lines):
        below = lines[number + 1 :]
        bare = re.sub(r"^# +(?!of )", "", line)  # np.savetxt's comment mark
        first = "".join(below[:1]).strip()
        numbers = re.split(r",\s*|\s+", first)
        plain = len(numbers) > 1 and all(map(NUMBER.fullmatch, numbers))  # then the header may be spaced otherwise
        for delimiter in [mark for mark in ",;\t|" if mark in bare] + [" "] * plain:
            reader = csv.reader([bare, *below], delimiter=delimiter, skipinitialspace=True)
            try:
                names = [printable(from_cell(spelled(name))) for name in next(reader, [])]
            except csv.Error:
                continue
            while names and not names[-1]:
                names.pop()
            if sum(map(bool, names)) > 1 and is_header(names) and (delimiter != " " or len(names) == len(numbers)):
                if plain and len(names) == len(numbers):
                    delimiter = next((mark for mark in ",\t" if mark in first), " ")
                return _Layout(path, delimiter, names, number + reader.line_num, commented=bare != line)
            widest = max(widest, [name for name in names if name and not NUMBER.match(name)], key=len)
    raise NoHeaderError(widest)


def _decimal_mark(rows: list[list[str]], delimiter: str) -> tuple[str, bool]:
    """The mark that the first rows show, and whether they show one. A mark that may be for thousands shows nothing."""
    cells = (cell.strip() for row in rows for cell in row)
    shown = {
        mark
        for cell in cells
        if NUMBER.fullmatch(cell) and not GROUPED.fullmatch(cell)
        for mark in ".,"
        if mark in cell
    }
    return (min(shown) if len(shown) == 1 else "," if delimiter == ";" else "."), bool(shown)
