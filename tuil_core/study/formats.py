"""A report as a document."""

import json
import re
from collections.abc import Callable

from tuil_core.base.spreadsheet import to_csv
from tuil_core.study.results import Results
from tuil_core.study.tables import notes, tables

_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)


def to_markdown(report: Results) -> str:
    def text(cell: str) -> str:
        return re.sub(r"([\\`*\[\]<>|&#~$!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(cell.split()))

    lines = [f"# {text(report.title)}", ""]
    for table in tables(report):
        header, *rows = (f"| {' | '.join(map(text, cells))} |" for cells in (table.header, *table.cells))
        rule = "|---|" + "--:|" * (len(table.header) - 1)
        verdicts = [f"- {text(verdict)}" for verdict in table.verdicts]
        lines += [f"## {text(table.title)}", "", *verdicts, "", header, rule, *rows, "", text(table.conclusion), ""]
    return "\n".join([*lines, "\n\n".join(map(text, notes(report))), ""])


def to_latex(report: Results) -> str:
    def row(cells: list[str]) -> str:
        return " & ".join(re.sub(r"(?<![\w=])-(?=\d)", "$-$", cell.translate(_LATEX)) for cell in cells) + r" \\"

    lines = [r"% Needs \usepackage{booktabs}."]
    for table in tables(report):
        caption = f"{table.title}. {table.conclusion}".translate(_LATEX)
        lines += [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}"]
        lines += [
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            r"\toprule",
            row(table.header),
            r"\midrule",
        ]
        lines += [*map(row, table.cells), r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
        lines += [f"{verdict.translate(_LATEX)}\n" for verdict in table.verdicts]
    return "\n".join([*lines, *(f"% {' '.join(note.split())}" for note in notes(report)), ""])


def _to_csv(report: Results) -> str:
    rows = report.summaries()
    return to_csv([rows[0], *(row.values() for row in rows)])


def _to_html(report: Results) -> str:
    from tuil_core.study.page import to_html

    return to_html(report)


WRITERS: dict[str, Callable[[Results], str]] = {
    ".html": _to_html,
    ".md": to_markdown,
    ".tex": to_latex,
    ".csv": _to_csv,
    ".json": lambda report: json.dumps(report.to_json(), indent=1) + "\n",
}
