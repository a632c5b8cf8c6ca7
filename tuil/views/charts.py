"""Charts of return: over the rounds, and against size."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from rich.text import Text

from tuil.views.canvas import Canvas
from tuil.views.style import ACCENT, FAINT, GOOD, WARN, percent, score
from tuil_core.runs import FrontierPoint, Round
from tuil_core.runs.records import least_agreement, level


def return_scale(rounds: Sequence[Round], expert: float | None) -> tuple[float, float]:
    """It holds zero, the expert and every episode, so that small gaps look small and failures show."""
    ends = [end for round_ in rounds if round_.score for end in (round_.score.worst, round_.score.best)]
    low, high = min(0, expert or 0, *ends), max(0, expert or 0, *ends)
    return (low, high) if low < high else (0, 1)


def _framed(canvas: Canvas, labels: Sequence[tuple[float, str, str]], gutter: int) -> list[Text]:
    """The canvas beside an axis. Where labels fall on one row, the last wins."""
    rows = {
        min(canvas.rows - 1, max(0, round((canvas.top - value) * canvas.down) // 4)): rest for value, *rest in labels
    }
    marks = (rows.get(row, ("", FAINT)) for row in range(canvas.rows))
    pairs = zip(marks, canvas.lines(), strict=True)
    return [
        Text.assemble((text.rjust(gutter - 1), ink), ("┤" if text else "│", FAINT), line) for (text, ink), line in pairs
    ]


def _axis(low: float, high: float, expert: float | None) -> tuple[list[tuple[float, str, str]], int]:
    labels = [(value, score(value), FAINT) for value in (low, high)]
    labels += [(expert, score(expert), WARN)] if expert is not None else []
    return labels, 1 + max(len("nodes"), *(len(text) for _, text, _ in labels))


def _dashes(canvas: Canvas, left: float, right: float, height: float | None) -> None:
    if height is not None:
        canvas.dots(np.linspace(left, right, canvas.columns), height, WARN)


def _ticks(canvas: Canvas, indices: Iterable[float], sizes: Iterable[int]) -> Text:
    """Sizes below their places on a canvas. One that repeats the last, or would touch it, is left out."""
    line, last = "", 0
    for index, size in zip(indices, sizes, strict=True):
        column = max(0, round((index - canvas.left) * canvas.across) // 2 - len(str(size)) // 2)
        if size != last and column >= len(line) + bool(line):
            line, last = line.ljust(column) + str(size), size
    return Text(line, FAINT)


def reward_chart(
    rounds: Sequence[Round], expert: float | None, columns: int, rows: int, scale: tuple[float, float] | None = None
) -> list[Text]:
    """Each round's validation episodes as dots, from its worst to its best, with a line through the means.

    Where there is room, the trees' sizes stand below.
    """
    low, high = scale or return_scale(rounds, expert)
    labels, gutter = _axis(low, high, expert)
    slots, sized = max(8, len(rounds)), rows > 7
    canvas = Canvas(columns - gutter, rows - 1 - sized, 0, slots, low, high)
    for index, round_ in enumerate(rounds):
        canvas.dots(index + np.linspace(0.1, 0.9, len(round_.returns)), np.sort(round_.returns), FAINT)
    _dashes(canvas, 0, slots, expert)
    if means := list(map(level, rounds)):
        canvas.line(
            [0.1, *np.arange(len(means)) + 0.5, len(means) - 0.1], [means[0], *means, means[-1]], f"bold {ACCENT}"
        )
    key = Text.assemble(
        " " * (gutter - 1), ("━ mean  ", ACCENT), ("∴ episodes  ", FAINT), ("┄ expert" * (expert is not None), WARN)
    )
    lines = _framed(canvas, labels, gutter)
    if sized:
        sizes = _ticks(canvas, np.arange(len(rounds)) + 0.5, (len(round_.tree) for round_ in rounds))
        lines.append(Text("nodes".ljust(gutter), FAINT) + sizes)
    return [*lines, key]


def frontier_chart(
    points: Sequence[FrontierPoint], expert: float | None, chosen: int, columns: int, rows: int
) -> list[Text]:
    """Return above, and agreement below, against nodes on a log scale. `chosen` is the round to mark."""
    indices = [math.log(point.nodes) for point in points]
    panels = {
        "return": ([point.score.mean for point in points if point.score], expert, score),
        "agree": ([share for share in map(least_agreement, points) if share is not None], None, percent),
    }
    panels = {name: panel for name, panel in panels.items() if len(panel[0]) == len(points)}
    gutter, lines = 1 + max(6, *(len(score(value)) for value in (expert or 0, *map(level, points)))), list[Text]()
    canvas = None
    for name, (values, mark, show) in panels.items():
        levels = values if mark is None else [*values, mark]
        pad, height = 0.06 * (max(levels) - min(levels)) or 1, max(2, (rows - 2) // len(panels) - 1)
        left, right = indices[0] - 0.15, indices[-1] + 0.15
        canvas = Canvas(columns - gutter, height, left, right, min(levels) - pad, max(levels) + pad)
        _dashes(canvas, left, right, mark)
        canvas.line(indices, values, ACCENT)
        for point, index, value in zip(points, indices, values, strict=True):
            canvas.write(index, value, *(("◆", f"bold {GOOD}") if point.round == chosen else ("●", ACCENT)))
        labels = [(value, show(value), FAINT) for value in (min(levels), max(levels))]
        lines += [
            Text(name, "bold"),
            *_framed(canvas, labels + [(mark or 0, show(mark or 0), WARN)] * (mark is not None), gutter),
        ]
    if canvas:
        lines.append(Text("nodes".ljust(gutter), FAINT) + _ticks(canvas, indices, (point.nodes for point in points)))
    return [*lines, Text.assemble(" " * gutter, ("◆ chosen  ", GOOD), ("┄ expert" * (expert is not None), WARN))]
