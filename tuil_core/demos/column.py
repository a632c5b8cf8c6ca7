"""One column of a log, and what its cells hold: numbers, words, flags, times or arrays."""

import datetime
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from tuil_core.base.actions import MAX_ACTIONS
from tuil_core.base.arrays import FLOAT32_MAX, Array
from tuil_core.base.errors import InputError, printable, suggest
from tuil_core.base.names import folded, look_up, spelled
from tuil_core.base.schema import MAX_FEATURES
from tuil_core.base.spreadsheet import from_cell

Kind = Literal["numbers", "flags", "words", "times", "arrays", "empty"]
Apart = Callable[[Array, Array], bool]  # whether other columns tell these rows from those

NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,]\d{3})?|0")  # may be a whole number with a thousands mark
_NEARLY_A_NUMBER = re.compile(
    r"[-+−$€£#(]?[\d.,:;/' -]*\d[\d.,:;/' -]*[%$€£)]?|[-+−]?\d+[.,]\d+ ?\D{1,8}|#.*[!?]|#n/a|nan|[-+]?inf|\{.*\}"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = re.compile(
    rf"([a-z]{{3,9}},? )?(\d{{1,4}}([-/.])\d\d?\3\d{{2,4}}|\d{{4}}([-/.])\d\d?\4\d|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}"
    rf"|{_MONTH} +\d\d?,? \d{{2,4}}|\d{{8}}t\d+|(\d+ days? )?\d\d?:\d\d)([ t_:,.+z].*)?",
    re.IGNORECASE,
)
_ARRAY = re.compile(
    r"(array\(|tensor\()?\[[\[\s]*([-+.\d]|np\.|nan|inf|[Tt]rue|[Ff]alse)|\([^,]*[\de].*,"
    r"|-?\d+\.\d+(e[-+]\d+)?[ ,;]+-?\d+\.\d",  # without brackets
    re.DOTALL,
)
_SCALAR = re.compile(r"(?:np\.\w+|array|tensor)\(([-+.\de]+)(?:, \w+=[^,]+)*\)")  # as in tensor(1)
_WRAPPERS = re.compile(r"(dtype|device|shape)=(\([^)]*\)|[\w.':]+)|(np\.\w+|array|tensor)(?=\()|np\.")
_PUNCTUATION = str.maketrans("[](),;\n\r_", " " * 9)
_FLAGS = ("false", "true")
_SAMPLED = 200
_STRAY = 0.01  # a spelling as rare as this share of the rows is a slip
_SYMBOL = 2  # up to this many letters, case is meaning, as in R and r or mW and MW


@dataclass
class Origin:
    """Where rows came from, and what reading them has noted. `locate` names a row as its author would."""

    title: str
    locate: Callable[[int], str] = "row {}".format
    decimal: str = "."
    sure_of_decimal: bool = False
    notes: list[str] = field(default_factory=list)

    def fault(self, row: Any, what: str, hint: str = "", setting: str = "demos") -> InputError:
        return InputError(f"{self.title}, {self.locate(int(row))}: {what}.", hint, setting)


@dataclass(eq=False)
class Column:
    """Cells are read only when asked for, so a column that is left out may hold anything."""

    name: str
    cells: Array
    origin: Origin
    aside: str = ""  # why its source says that it is no feature
    part_of: str | None = None  # the column of arrays that it came from

    def fault(self, row: Any, what: str, hint: str = "Correct or remove that row.") -> InputError:
        return self.origin.fault(row, f"the column {self.name} {what}", hint)

    @cached_property
    def kind(self) -> Kind:
        """Judged by the first cells that hold something."""
        if self.cells.ndim > 1:
            return "arrays"
        if (code := self.cells.dtype.kind) in "iubmM":
            return "flags" if code == "b" else "numbers" if code in "iu" else "times"
        sample = self.cells[:_SAMPLED]
        if pd.isna(sample).any():
            sample = self.cells[~pd.isna(self.cells)][:_SAMPLED]
        kinds = [_kind_of(cell) for cell in sample.tolist()]
        if "numbers" in kinds and 2 * kinds.count("times") < len(kinds):
            return "numbers"
        if "flags" in kinds and "words" in kinds:
            return "words"
        return max(sorted(set(kinds)), key=kinds.count, default="empty")

    @cached_property
    def distinct(self) -> tuple[Array, list[str]]:
        """Each row's index among the different cells, and their text. An empty cell has the text ''."""
        codes, cells = pd.factorize(self.cells, use_na_sentinel=False)
        return codes, [_text(cell) for cell in cells.tolist()]

    @cached_property
    def numbers(self) -> Array:
        """Finite and within float32's range. Whole numbers keep all their digits."""
        values = self.cells if self.cells.dtype.kind in "iubf" else self._parsed()
        if (
            values.dtype.kind == "f"
            and not (legal := np.abs(values.astype(np.float64, copy=False)) <= FLOAT32_MAX).all()
        ):
            text = _text(self.cells[row := int(legal.argmin())])
            raise self.fault(row, f"holds {text[:40]!r}, which is not a plain 32-bit number" if text else "is empty")
        return values.astype(np.int64) if values.dtype.kind == "b" else values

    @cached_property
    def numbers_if_any(self) -> Array | None:
        """As floats, where every cell is a number or a flag."""
        with suppress(InputError):
            return self.numbers.astype(np.float64, copy=False) if self.kind in ("numbers", "flags") else None
        return None

    def _parsed(self) -> Array:
        codes, texts = self.distinct
        if self.kind == "flags":
            return np.array([_FLAGS.index(t.lower()) if t.lower() in _FLAGS else np.nan for t in texts])[codes]
        foreign = "," if self.origin.decimal == "." else "."
        marked = [index for index, text in enumerate(texts) if foreign in text and NUMBER.fullmatch(text)]
        mixed = marked and (self.origin.sure_of_decimal or any(self.origin.decimal in text for text in texts))
        if marked and (mixed or all(map(GROUPED.fullmatch, texts))):
            what = f"{texts[marked[0]]!r} could have a decimal mark or a thousands separator"
            hint = "Save the numbers without thousands separators, and with one kind of decimal mark."
            raise self.origin.fault((codes == marked[0]).argmax(), what, hint)
        plain = (text.replace(",", ".").replace("−", "-") if NUMBER.fullmatch(text) else "nan" for text in texts)
        return np.array(list(map(float, plain)))[codes]

    @property
    def comparable(self) -> Array:
        """Its numbers, or else a number for each different cell."""
        return self.distinct[0] if self.numbers_if_any is None else self.numbers_if_any

    def words(self, *, literal: bool, flag: str, apart: Apart) -> tuple[Array, tuple[str, ...]]:
        """Each row's index in a sorted list of words. Doubtful ones are refused, unless `flag` made them `literal`."""
        codes, texts = self.distinct
        if len(texts) > MAX_ACTIONS:
            hint = "Leave it out with --ignore, or group its words."
            raise self.fault((codes == MAX_ACTIONS).argmax(), f"holds over {MAX_ACTIONS:,} different words", hint)
        counts: dict[str, int] = defaultdict(int)
        for index, (text, count) in enumerate(zip(texts, np.bincount(codes).tolist(), strict=True)):
            counts[text] += count
            if doubt := self._doubt(text, count, literal=literal):
                hint = f"Correct that row, or pass {flag} to take it as a word." if text else "Correct or remove it."
                raise self.fault((codes == index).argmax(), doubt, hint)
        meant = {text: text for text in counts} | ({} if literal else self._slips(counts, flag, apart))
        words = tuple(sorted(set(meant.values()), key=lambda word: (folded(word), word)))
        return np.array([words.index(meant[text]) for text in texts])[codes], words

    def _doubt(self, text: str, count: int, *, literal: bool) -> str:
        if not text:
            return "is empty"
        if not literal and _NEARLY_A_NUMBER.fullmatch(text.lower()):
            return f"holds {text[:40]!r}, which is neither a plain number among numbers nor a word"
        rare = count <= max(1, _STRAY * len(self.cells))
        return "repeats the header" if not literal and rare and text == self.name else ""

    def _slips(self, counts: dict[str, int], flag: str, apart: Apart) -> dict[str, str]:
        """The usual spelling of each word that a few rows spell otherwise, for no reason that the table shows."""
        codes, texts = self.distinct
        usual: dict[str, str] = {}
        slips = {}
        for text in sorted(counts, key=lambda text: -counts[text]):
            if (other := usual.setdefault(folded(text), text)) == text or len(text) == 1:
                continue
            rows, others = (np.flatnonzero((np.array(texts) == word)[codes]) for word in (text, other))
            if apart(rows, others):
                continue
            if counts[text] <= max(1, _STRAY * len(self.cells)):
                slips[text] = other
                self.origin.notes.append(f"In the column {self.name}, the rare {text!r} was read as {other!r}.")
            elif len(text) > _SYMBOL:
                hint = f"Spell them alike, or pass {flag} to keep them apart."
                raise self.fault(rows[0], f"holds {text!r} as well as {other!r}", hint)
        return slips

    def among(self, known: Sequence[str]) -> Array:
        """Each row's index in a list of words."""
        codes, texts = self.distinct
        indices = []
        for code, text in enumerate(texts):
            if (index := look_up(text, known)) is None:
                what = f"holds {text[:40]!r}" if text else "is empty"
                raise self.fault((codes == code).argmax(), what, suggest(text, known) or "It takes numbers.")
            indices.append(index)
        return np.array(indices)[codes]

    @cached_property
    def parts(self) -> list["Column"]:
        """A column for each number of its arrays, or else just itself."""
        if self.kind != "arrays":
            return [self]
        rows = self.cells if self.cells.ndim > 1 else self._stacked()
        if not 0 < (width := rows[0].size) <= MAX_FEATURES:
            raise self.fault(0, f"holds {width:,} numbers, and tuil takes 1 to {MAX_FEATURES:,}", "")
        columns = enumerate(rows.reshape(len(rows), width).T)
        return [Column(f"{self.name}_{index}", cells, self.origin, self.aside, self.name) for index, cells in columns]

    def _stacked(self) -> Array:
        cells = self.cells.tolist()
        printed = any(isinstance(cell, str) for cell in cells[:_SAMPLED])
        cells = _bare(cells) if printed else cells

        def stack(rows: list[Any]) -> Array:
            if printed and not all(map(str.strip, rows)):
                raise ValueError("an empty cell")
            return np.loadtxt(rows, ndmin=2, comments=None) if printed else np.array(rows, dtype=np.float64)

        with suppress(ValueError, TypeError):
            return stack(cells)
        good, bad = 0, len(cells)  # bisect for the first row that spoils the stack
        while bad - good > 1:
            try:
                stack([cells[0], *cells[good : (middle := (good + bad) // 2)]])
                good = middle
            except (ValueError, TypeError):
                bad = middle
        text = _text(self.cells[good])
        hint = "NumPy shortened it: save .tolist() instead." if "..." in text else "Correct or remove that row."
        raise self.fault(good, f"holds {text[:40]!r}, which is not an array of numbers like the others", hint)


def _bare(cells: list[Any]) -> list[str]:
    """Arrays as NumPy, Python or JSON print them, as numbers between spaces."""
    text = "\0".join(map(str, cells))
    text = (_WRAPPERS.sub("", text) if "(" in text or "np." in text else text).translate(_PUNCTUATION)
    for flag, value in (("True", "1"), ("true", "1"), ("False", "0"), ("false", "0")):
        text = text.replace(flag, value)
    return text.split("\0")


def _text(cell: Any) -> str:
    if isinstance(cell, bytes):
        cell = cell.decode()
    if isinstance(cell, str):
        scalar = _SCALAR.fullmatch(cell)
        return scalar[1] if scalar else printable(from_cell(spelled(cell)))
    return "" if pd.isna(cell) is True else printable(cell)


def _kind_of(cell: Any) -> Kind:
    if isinstance(cell, list | tuple | np.ndarray):
        return "arrays"
    if isinstance(cell, datetime.date | datetime.time | datetime.timedelta):
        return "times"
    if (text := _text(cell)).lower() in _FLAGS:
        return "flags"
    if NUMBER.fullmatch(text) or isinstance(cell, float):
        return "numbers"
    return "times" if _TIME.fullmatch(text) else "arrays" if _ARRAY.match(text) else "words"
