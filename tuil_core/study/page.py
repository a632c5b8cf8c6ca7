"""A report as one self-contained HTML page: tables, learning curves, return against size, and the trees."""

import io
from html import escape
from itertools import cycle, product
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tuil_core.base.markup import heading, page, panel, paragraph, table
from tuil_core.runs import Run
from tuil_core.runs.records import level
from tuil_core.study.results import Results, Row
from tuil_core.study.tables import notes, tables
from tuil_core.tree.display import tree_html
from tuil_core.tree.palette import COLOURS

_MOST_DRAWN, _MOST_SEEDS_READ = 16, 20


def to_html(report: Results) -> str:
    return page(report.title, to_panel(report))


def to_panel(report: Results) -> str:
    """The page's body, which a notebook shows too."""
    parts = [heading(report.title, 1), *(paragraph(note, "note") for note in notes(report))]
    for found, rows in zip(tables(report), report.tasks.values(), strict=True):
        parts += [heading(found.title, 2), *map(paragraph, found.verdicts)]
        parts += [table(found.cells, found.header), paragraph(found.conclusion)]
        done = [row for row in rows if row.runs]
        best = sorted(done, key=lambda row: -(row.mean(row.measure) or 0))[:_MOST_DRAWN]
        if drawn := [row for row in done if row in best]:
            if len(drawn) < len(done):
                parts.append(paragraph(f"The best {len(drawn)} of {len(done)} rows are drawn.", "note"))
            trees = "\n".join(map(_tree, drawn))
            parts += [_charts(drawn), f'<h3>The median seed’s trees</h3><div class="trees">{trees}</div>']
    return panel(*parts)


def _tree(row: Row) -> str:
    tree = Run(Path(str(row.typical_run))).tree
    return f"<figure><figcaption>{escape(row.variant)}, {len(tree)} nodes</figcaption>{tree_html(tree)}</figure>"


def _curves(row: Row) -> np.ndarray:
    """The best validation score so far, as (seeds, rounds). A shorter run keeps its last value."""
    histories = (Run(Path(path)).rounds for path in row.column("run")[:_MOST_SEEDS_READ])
    curves = [np.maximum.accumulate(list(map(level, rounds))) for rounds in histories]
    return np.array([np.pad(curve, (0, max(map(len, curves)) - len(curve)), "edge") for curve in curves])


def _charts(rows: list[Row]) -> str:
    measure = rows[0].measure
    word = "return" if measure == "mean_return" else "accuracy"
    with matplotlib.rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure((11, 4.2), layout="constrained")
        learning, size = figure.subplots(1, 2)
        for row, marker, (line, colour) in zip(rows, cycle("osD^vPX"), product(("-", "--"), COLOURS), strict=False):
            curves = _curves(row)
            rounds = np.arange(1, curves.shape[1] + 1)
            learning.plot(
                rounds, curves.mean(axis=0), line, color=colour, marker=marker, markersize=4, label=row.variant
            )
            learning.fill_between(rounds, curves.min(axis=0), curves.max(axis=0), color=colour, alpha=0.12, linewidth=0)
            size.scatter(row.column("nodes"), row.column(measure), color=colour, marker=marker, alpha=0.75)
        if (expert := rows[0].mean("expert_return")) is not None:
            learning.axhline(expert, color="#444", linestyle=":", label="expert")
            size.axhline(expert, color="#444", linestyle=":")
        learning.set(
            title="Learning: mean and range over seeds", xlabel="round", ylabel=f"best validation {word} so far"
        )
        size.set(title=f"{word.capitalize()} against size: a mark for each seed", xlabel="nodes", ylabel=f"test {word}")
        for axes in (learning, size):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        figure.legend(
            loc="outside lower center",
            ncols=max(1, min(8, 110 // (8 + max(len(row.variant) for row in rows)))),
            frameon=False,
        )
        buffer = io.StringIO()
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return buffer.getvalue()[buffer.getvalue().index("<svg") :]
