"""A report as one self-contained HTML page: tables, learning curves, return against size, and the trees."""

import io
from html import escape
from itertools import cycle, product
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tuil_core.export import Export
from tuil_core.export.palette import COLOURS
from tuil_core.runs import Run
from tuil_core.runs.records import level
from tuil_core.study.results import Results, Row
from tuil_core.study.tables import Table, notes, tables

_MOST_DRAWN, _MOST_SEEDS_READ, _LARGEST_TREE = 16, 20, 127
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc } .note, figcaption { color: #555; font-size: 14px }
table { border-collapse: collapse; font-variant-numeric: tabular-nums } .scroll { overflow-x: auto }
th, td { padding: .25rem .8rem; text-align: right; border-bottom: 1px solid #e4e4e4 }
th:first-child, td:first-child { text-align: left } svg { max-width: 100%; height: auto }
.trees { display: flex; flex-wrap: wrap; gap: 1rem; align-items: flex-start }
figure { margin: 0; padding: .5rem; border: 1px solid #ddd; border-radius: 6px } figure svg { zoom: .8 }
"""


def to_html(report: Results) -> str:
    parts = [f"<h1>{escape(report.title)}</h1>", *(f'<p class="note">{escape(note)}</p>' for note in notes(report))]
    for table, rows in zip(tables(report), report.tasks.values(), strict=True):
        parts += [f"<h2>{escape(table.title)}</h2>", _table(table), f"<p>{escape(table.conclusion)}</p>"]
        done = [row for row in rows if row.runs]
        best = sorted(done, key=lambda row: -(row.mean(row.measure) or 0))[:_MOST_DRAWN]
        if drawn := [row for row in done if row in best]:
            if len(drawn) < len(done):
                parts.append(f'<p class="note">The best {len(drawn)} of {len(done)} rows are drawn.</p>')
            trees = "\n".join(map(_tree, drawn))
            parts += [_charts(drawn), f'<h3>The median seed’s trees</h3><div class="trees">{trees}</div>']
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    head += f"<title>{escape(report.title)}</title><style>{_STYLE}</style>"
    body = "\n".join(parts)
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def _table(table: Table) -> str:
    rows = [("th", table.header), *(("td", cells) for cells in table.cells)]
    body = "".join(f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>" for tag, cells in rows)
    return f'<div class="scroll"><table>{body}</table></div>'


def _tree(row: Row) -> str:
    tree = Run(Path(str(row.typical_run))).tree
    picture = (
        Export(tree, row.variant).render("svg") if len(tree) <= _LARGEST_TREE else "<p>Too large to draw here.</p>"
    )
    return f"<figure><figcaption>{escape(row.variant)}, {len(tree)} nodes</figcaption>{picture!s}</figure>"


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
