"""A report's tables as plain text cells, for the terminal and for every document."""

from dataclasses import dataclass

from tuil_core.study import paper
from tuil_core.study.results import Results, Row

METHOD = (
    "Return is the mean over seeds, ± the mean SD over test episodes. The interval is a 95% bootstrap across seeds. "
    "Nodes are the median, and a verdict is that of the median seed's run. "
    "Agreement is with the expert, on its own states. "
    "Queries and steps are those of training and validating one run."
)


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    cells: list[list[str]]
    conclusion: str
    verdicts: list[str]  # on each row's median run


def header(report: Results) -> list[str]:
    extra = ["paper", "its nodes", "ours is"] if report.with_paper else ["agree", "queries", "steps", "secs"]
    return ["algorithm", "return", "95% interval", "nodes", *extra]


def tables(report: Results) -> list[Table]:
    """One for each task, with the expert in its last row."""
    names, result = header(report), []
    for task, rows in report.tasks.items():
        cells = [row_cells(report, row) for row in rows]
        if taught := next((row for row in rows if row.column("expert_return")), None):
            expert = ["expert", spread(taught.mean("expert_return"), taught.mean("expert_std")), "", ""]
            theirs = spread(*paper.EXPERTS[paper.environment(task)]) if report.with_paper else ""
            cells.append([*expert, theirs, *[""] * (len(names) - 5)])
        verdicts = [f"{row.variant}: {row.verdict}" for row in rows if row.verdict]
        result.append(Table(task, names, cells, report.conclusion(task), verdicts))
    return result


def notes(report: Results) -> list[str]:
    failures = [f"Failed: {f.task}, {f.variant}, seed {f.seed}. {f.error}" for f in report.failures]
    return [METHOD, *([paper.NOTE] if report.with_paper else ()), *failures]


def row_cells(report: Results, row: Row) -> list[str]:
    partial = f" ({len(row.runs)}/{row.planned})" if len(row.runs) < row.planned else ""
    form = ".1f" if row.measure == "mean_return" and abs(row.mean("mean_return") or 0) >= 10 else ".3f"
    interval = f"{row.interval[0]:{form}} to {row.interval[1]:{form}}" if row.interval else ""
    nodes = f"{row.median('nodes'):g}" if row.runs else ""
    cells = [row.variant + partial, spread(row.mean("mean_return"), row.mean("std_return")), interval]
    if report.with_paper:
        mean, std, their_nodes, verdict = report.paper_figures(row).values()
        before = f" ({row.median('raw_nodes'):g})" if row.runs else ""
        return [*cells, nodes + before, spread(mean, std), str(their_nodes or ""), verdict or ""]
    fidelity, seconds = row.mean("fidelity"), row.mean("seconds")
    costs = [
        count(row.mean("expert_queries")),
        count(row.mean("env_steps")),
        "" if seconds is None else f"{seconds:.1f}",
    ]
    return [*cells, nodes, "" if fidelity is None else f"{fidelity:.0%}", *costs]


def spread(mean: float | None, std: float | None) -> str:
    digits = 1 if abs(mean or 0) >= 10 else 2
    return "" if mean is None else f"{mean:.{digits}f} ± {std or 0:.{digits}f}"


def count(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value / 1e6:.1f}M" if value >= 1e6 else f"{value / 1e3:.0f}k" if value >= 1e4 else f"{value:.0f}"
