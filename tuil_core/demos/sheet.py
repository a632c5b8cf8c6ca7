"""CSV and TSV as spreadsheets save them, read into columns of numbers or of words."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from tuil_core.base import files
from tuil_core.base.actions import MAX_ACTIONS
from tuil_core.base.arrays import FLOAT32_MAX, Array
from tuil_core.base.errors import InputError, printable
from tuil_core.base.schema import MAX_FEATURES

MAX_BYTES = 2**30
_HEADER_LINES = 50
_CELLS_AT_ONCE, _FEWEST_ROWS = 4_000, 200  # few rows at once keep the garbage collector idle
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,]\d{3})?|0")  # reads as a whole number with a thousands mark
_MISSING = {"", "nan", "na", "n/a", "null", "#n/a", "inf", "-inf"}


@dataclass
class Column:
    """Where `words` is not empty, the values are indices in it."""

    name: str
    parts: list[Array] = field(default_factory=list)
    words: dict[str, int] = field(default_factory=dict)
    spellings: list[str] = field(default_factory=list)
    only_grouped: bool = True
    marked: tuple[int, str] | None = None  # a line and a cell with a mark that may be for thousands

    @property
    def values(self) -> Array:
        return np.concatenate(self.parts)


class Sheet:
    """The header is the first line that `is_header` accepts. Only the columns that `wanted` picks are parsed."""

    def __init__(
        self, path: Path, is_header: Callable[[list[str]], bool], wanted: Callable[[list[str]], list[int]]
    ) -> None:
        files.check_size(path, path.stat().st_size, MAX_BYTES)
        self.path, self.columns, self.lines = path, list[Column](), np.zeros(0, dtype=np.int64)
        self._marks: dict[str, int] = {}  # each decimal mark, with the first line that uses it
        with path.open(encoding="utf-8-sig", newline="") as file:
            self.names, skipped = self._find_header(file, is_header)
            if len(self.names) > 2 * MAX_FEATURES:
                raise InputError(f"{path} has {len(self.names):,} columns, and tuil takes {MAX_FEATURES:,} features.")
            indices = wanted(self.names)
            self.columns = [Column(self.names[index]) for index in indices]
            rows, lines = self._rows(file, skipped), [self.lines]
            while chunk := list(islice(rows, max(_FEWEST_ROWS, _CELLS_AT_ONCE // len(self.names)))):
                numbers, cells = zip(*chunk, strict=True)
                lines.append(np.array(numbers))
                texts = list(zip(*cells, strict=True))
                for column, index in zip(self.columns, indices, strict=True):
                    column.parts.append(self._parse(column, texts[index], numbers))
        self.lines = np.concatenate(lines)
        if not len(self.lines):
            raise InputError(f"{path} has no rows below its header.", field="demos")
        self._check_marks()

    def fault(self, line: int, what: str, hint: str = "") -> InputError:
        return InputError(f"{self.path}, line {line}: {what}.", hint, "demos")

    def _find_header(self, file: TextIO, is_header: Callable[[list[str]], bool]) -> tuple[list[str], int]:
        widest: list[str] = []
        for number in range(1, _HEADER_LINES + 1):
            start = file.tell()
            line = file.readline(2**20)
            for self.delimiter in ",;\t":
                file.seek(start)
                reader = self._reader(iter(file.readline, ""), strict=False)
                names = [" ".join(name.split()) for name in next(reader, [])] if self.delimiter in line else []
                if sum(map(bool, names)) > 1 and is_header(names):
                    return names, number - 1 + reader.line_num
                widest = max(widest, list(filter(None, names)), key=len)
            file.seek(start)
            file.readline(2**20)
        raise NoHeaderError(widest)

    def _reader(self, lines: Iterator[str], *, strict: bool = True) -> "csv.Reader":  # type: ignore[name-defined]
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)

    def _rows(self, file: TextIO, skipped: int) -> Iterator[tuple[int, list[str]]]:
        reader, width = self._reader(file), len(self.names)
        named = 1 + max(index for index, name in enumerate(self.names) if name)
        try:
            for cells in reader:
                if (not cells or not cells[0].strip()) and not "".join(cells).strip():
                    continue
                if len(cells) != width or named < width:
                    if len(cells) < named or "".join(cells[named:]).strip():
                        hint = "With decimal commas, save it with semicolons." if len(cells) > named else ""
                        what = f"there are {len(cells)} cells, and the header has {named}"
                        raise self.fault(skipped + reader.line_num, what, hint)
                    cells = cells[:named]
                yield skipped + reader.line_num, cells
        except csv.Error as error:
            raise self.fault(skipped + reader.line_num, str(error), "Look for a stray quotation mark.") from error

    def _parse(self, column: Column, cells: tuple[str, ...], lines: tuple[int, ...]) -> Array:
        if column.words or (not column.parts and not any(_NUMBER.fullmatch(_clean(cell)) for cell in cells[:100])):
            return self._parse_words(column, cells, lines)
        joined = "\0".join(cells)
        for mark in ".,":
            if mark in joined:
                line, cell = next(pair for pair in zip(lines, cells, strict=True) if mark in pair[1])
                self._marks.setdefault(mark, line)
                if (mark == ",") != (self.delimiter == ";"):
                    column.marked = column.marked or (line, cell)
        column.only_grouped = column.only_grouped and all(_GROUPED.fullmatch(_clean(cell)) for cell in set(cells))
        try:
            with np.errstate(over="ignore"):
                plain = joined.replace(",", ".").replace("−", "-")
                values = np.fromiter(map(float, cells if plain == joined else plain.split("\0")), np.float64)
                if len(values) == len(cells) and "_" not in joined and np.isfinite(values.astype(np.float32)).all():
                    return values
        except ValueError:
            pass
        line, cell = next((line, cell) for line, cell in zip(lines, cells, strict=True) if not _is_number(cell))
        what = f"holds {cell.strip()[:40]!r}, which is not a plain 32-bit number" if cell.strip() else "is empty"
        raise self.fault(line, f"the column {column.name} {what}", "Correct or remove that row.")

    def _parse_words(self, column: Column, cells: tuple[str, ...], lines: tuple[int, ...]) -> Array:
        indices = {}
        for cell in dict.fromkeys(cells):
            word = printable(" ".join(cell.split()))
            if (key := folded(word)) not in column.words:
                problem = "has no value" if key in _MISSING else ""
                if re.fullmatch(r"[-+$€£#]?[\d.,:/' -]*\d[\d.,:/' -]*[%$€£]?|#.*[!?]", _clean(word)):
                    problem = f"holds {word[:40]!r}, which is neither a plain number among numbers nor a word"
                elif len(column.words) >= MAX_ACTIONS:
                    problem = f"holds over {MAX_ACTIONS:,} different words"
                elif key == folded(column.name):
                    problem = "repeats the header"
                if problem:
                    raise self.fault(
                        lines[cells.index(cell)], f"the column {column.name} {problem}", "Correct or remove it."
                    )
                column.words[key] = len(column.words)
                column.spellings.append(word)
            indices[cell] = column.words[key]
        return np.array([indices[cell] for cell in cells], dtype=np.float64)

    def _check_marks(self) -> None:
        hint = "Save the numbers without thousands separators, and with one kind of decimal mark."
        if len(self._marks) > 1:
            what = f"this line has a comma in a number, and line {self._marks['.']} has a point"
            raise self.fault(self._marks[","], what, hint)
        marked = [column for column in self.columns if column.marked]
        if marked and all(column.only_grouped for column in marked) and (index := marked[0].marked):
            raise self.fault(index[0], f"{index[1]!r} could have a decimal mark or a thousands separator", hint)


class NoHeaderError(Exception):
    """Its argument is the line that looks most like a header."""


def folded(word: str) -> str:
    """What a word has in common with its other spellings: in another case or Unicode form, or with a full stop."""
    return unicodedata.normalize("NFKC", " ".join(word.split())).casefold().removesuffix(".")


def _clean(cell: str) -> str:
    return cell.strip().replace("−", "-")


def _is_number(cell: str) -> bool:
    text = _clean(cell)
    return bool(_NUMBER.fullmatch(text)) and abs(float(text.replace(",", "."))) <= FLOAT32_MAX
