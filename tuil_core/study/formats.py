"""A report as a document."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from tuil_core import files
from tuil_core.errors import InputError
from tuil_core.spreadsheet import to_csv
from tuil_core.study.report import Report
from tuil_core.study.tables import notes, tables

_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)


def to_markdown(report: Report) -> str:
    def text(cell: str) -> str:
        return re.sub(r"([\\`*\[\]<>|&#~$!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(cell.split()))

    lines = [f"# {text(report.title)}", ""]
    for table in tables(report):
        header, *rows = (f"| {' | '.join(map(text, cells))} |" for cells in (table.header, *table.cells))
        rule = "|---|" + "--:|" * (len(table.header) - 1)
        lines += [f"## {text(table.title)}", "", header, rule, *rows, "", text(table.conclusion), ""]
    return "\n".join([*lines, "\n\n".join(map(text, notes(report))), ""])


def to_latex(report: Report) -> str:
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
    return "\n".join([*lines, *(f"% {' '.join(note.split())}" for note in notes(report)), ""])


def _to_csv(report: Report) -> str:
    rows = report.summaries()
    return to_csv([rows[0], *(row.values() for row in rows)])


def _to_html(report: Report) -> str:
    from tuil_core.study.page import to_html

    return to_html(report)


WRITERS: dict[str, Callable[[Report], str]] = {
    ".html": _to_html,
    ".md": to_markdown,
    ".tex": to_latex,
    ".csv": _to_csv,
    ".json": lambda report: json.dumps(report.to_json(), indent=1) + "\n",
}


def check_report_path(path: Path, *, overwrite: bool) -> None:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"A report cannot be saved as {path.name}.", f"End its name with {', '.join(WRITERS)}.")
    files.check_output(path, overwrite=overwrite)


def save_report(report: Report, path: Path, *, overwrite: bool) -> None:
    check_report_path(path, overwrite=overwrite)
    files.write_output(path, WRITERS[path.suffix.lower()](report).encode(), overwrite=overwrite)
