"""A drawing surface of braille dots, two across and four down in each cell, with room for plain characters."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np
from rich.text import Text

_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]], dtype=np.uint32)
_BRAILLE = 0x2800


class Canvas:
    """Coordinates run from `left` to `right` and from `bottom` to `top`."""

    def __init__(self, columns: int, rows: int, left: float, right: float, bottom: float, top: float) -> None:
        self.columns, self.rows = max(1, columns), max(1, rows)
        self.left, self.top = left, top
        self.across = (2 * self.columns - 1) / ((right - left) or 1)
        self.down = (4 * self.rows - 1) / ((top - bottom) or 1)
        self.codes = np.full((self.rows, self.columns), ord(" "), dtype=np.uint32)
        self.inks = np.zeros((self.rows, self.columns), dtype=np.intp)
        self._styles = {"": 0}

    @classmethod
    def square(cls, columns: int, rows: int, centre: tuple[float, float], width: float, height: float) -> "Canvas":
        """With equal scales, showing at least this width and height."""
        unit = max(width / (2 * max(1, columns)), height / (4 * max(1, rows)))
        x, y, half_width, half_height = *centre, unit * columns, 2 * unit * rows
        return cls(columns, rows, x - half_width, x + half_width, y - half_height, y + half_height)

    def ink(self, style: str) -> int:
        return self._styles.setdefault(style, len(self._styles))

    def _dots_at(self, xs: Any, ys: Any) -> tuple[Any, Any]:
        offsets = (
            np.subtract(xs, self.left, dtype=np.float64) * self.across,
            np.subtract(self.top, ys, dtype=np.float64) * self.down,
        )
        x, y = np.broadcast_arrays(*(np.rint(np.clip(offset, -1e4, 1e4)).astype(np.intp) for offset in offsets))
        return x, y

    def dots(self, xs: Any, ys: Any, style: str = "") -> None:
        x, y = self._dots_at(xs, ys)
        inside = (x >= 0) & (x < 2 * self.columns) & (y >= 0) & (y < 4 * self.rows)
        x, y = x[inside], y[inside]
        cells = (y // 4, x // 2)
        self.codes[cells] = np.where(self.codes[cells] >> 8 == _BRAILLE >> 8, self.codes[cells], _BRAILLE)
        np.bitwise_or.at(self.codes, cells, _BITS[y % 4, x % 2])
        self.inks[cells] = self.ink(style)

    def line(self, xs: Any, ys: Any, style: str = "") -> None:
        """Straight pieces through the points."""
        x, y = self._dots_at(xs, ys)
        along = np.cumsum([0, *np.maximum(1, np.maximum(np.abs(np.diff(x)), np.abs(np.diff(y))))])
        steps = np.linspace(0, along[-1], min(along[-1] + 1, 20_000))
        self.dots(np.interp(steps, along, xs), np.interp(steps, along, ys), style)

    def disc(self, x: float, y: float, radius: float, style: str = "") -> None:
        reach = max(1.0, radius * self.across)
        across, up = np.mgrid[-int(reach) : int(reach) + 1, -int(reach) : int(reach) + 1]
        inside = np.hypot(across, up) <= reach + 0.3
        self.dots(x + across[inside] / self.across, y + up[inside] / self.down, style)

    def rod(self, start: tuple[float, float], end: tuple[float, float], thickness: float, style: str = "") -> None:
        """A filled bar from one point to another."""
        along = np.subtract(end, start)
        side = np.array([-along[1], along[0]]) / (np.hypot(*along) or 1) * thickness
        counts = (min(400, 2 + int(1.5 * self.across * size)) for size in (np.hypot(*along), thickness))
        first, second = np.meshgrid(np.linspace(0, 1, next(counts)), np.linspace(-0.5, 0.5, next(counts)))
        self.dots(start[0] + first * along[0] + second * side[0], start[1] + first * along[1] + second * side[1], style)

    def write(self, x: float, y: float, text: str, style: str = "") -> None:
        """Single-width characters, from the cell that holds this point."""
        column, row = (int(index) for index in self._dots_at(x, y))
        self.put(column // 2, row // 4, text, style)

    def put(self, column: int, row: int, text: str, style: str = "") -> None:
        for index, char in enumerate(text, start=column):
            if 0 <= index < self.columns and 0 <= row < self.rows:
                self.codes[row, index], self.inks[row, index] = ord(char), self.ink(style)

    def lines(self) -> list[Text]:
        styles = list(self._styles)
        rows = zip(self.codes.tolist(), self.inks.tolist(), strict=True)
        return [styled("".join(map(chr, codes)), (styles[ink] for ink in inks)) for codes, inks in rows]


def styled(characters: str, styles: Iterable[str]) -> Text:
    """Text with a style for each character."""
    text, start = Text(characters), 0
    for style, run in groupby(styles):
        end = start + len(list(run))
        if style:
            text.stylize(style, start, end)
        start = end
    return text
