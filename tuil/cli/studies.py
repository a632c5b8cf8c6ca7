"""Commands that run many trainings: compare, study and reproduce."""

from collections.abc import Callable
from contextlib import closing
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tuil.cli.options import Config, Force, Json, declare, parameters, with_settings
from tuil.cli.output import console, note, progress_bar, say, say_json, table
from tuil_core.base.settings import OPTIONS

if TYPE_CHECKING:
    from tuil_core.study.plan import Plan
    from tuil_core.study.report import Report

Seeds = Annotated[int, typer.Option(metavar="N", help="Runs for each row, with the seeds 0 to N − 1.")]


def _run(
    plan: "Plan",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the runs go. The same folder resumes.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Runs at once. Default: all cores.")] = None,
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    paths: Annotated[
        list[Path] | None,
        typer.Option("--report", metavar="FILE", help="Also save .html, .md, .tex, .csv or .json. Repeatable."),
    ] = None,
    force: Force = False,
    json: Json = False,
) -> int:
    from tuil_core.study.report import Report, check_report_path
    from tuil_core.study.runner import study_events

    for path in paths or ():
        check_report_path(path, overwrite=force)
    try:
        with progress_bar() as update, closing(study_events(plan, out, jobs, cluster)) as events:
            for event in events:
                if isinstance(event, Report):
                    report = event
                else:
                    report.add(event)
                update(plan.title, report.done / report.planned, f"{report.done:,} of {report.planned:,} runs")
    except KeyboardInterrupt:
        note("Stopped. The finished runs are kept, and the same command resumes.")
        raise
    say_json(report.to_json()) if json else _say(report)
    for path in paths or ():
        report.save(path, overwrite=force)
    note(f"The runs are in {report.folder}." + f" {report.resumed:,} were there already." * bool(report.resumed))
    return 3 if report.failures else 0


def _say(report: "Report") -> None:
    from rich.text import Text

    from tuil.views.style import FAINT
    from tuil.views.tree import tree_lines
    from tuil_core.base.errors import printable
    from tuil_core.runs import load_run
    from tuil_core.study.tables import notes, tables

    for found, rows in zip(tables(report), report.tasks.values(), strict=True):
        say(Text(found.title, "bold underline"), *map(printable, found.verdicts))
        say(*table(found.header, found.cells), found.conclusion, "")
        for row in rows if len(rows) <= 8 else ():
            if row.typical_run and len(tree := load_run(row.typical_run).tree) <= 15:
                say(Text(f"{row.variant}, the median seed:", FAINT), *(Text("  ") + line for line in tree_lines(tree)))
        say("")
    screen = console()
    say(*(line for text in notes(report) for line in Text(printable(text), FAINT).wrap(screen, min(screen.width, 100))))


def _running(make_plan: Callable[..., "Plan"]) -> Callable[..., int]:
    """A command that makes a plan from its own options, and runs it with those of `_run`."""
    shared = parameters(_run)[1:]

    @wraps(make_plan)
    def command(**given: Any) -> int:
        how = {option.name: given.pop(option.name) for option in shared}
        return _run(make_plan(**given), **how)

    return declare(command, [*parameters(make_plan), *shared])


@_running
@with_settings([name for name in OPTIONS if name not in ("algo", "seed", "jobs")])
def compare(
    algos: Annotated[str, typer.Option(metavar="A,B,…", help="Default: all that apply.", show_default=False)] = "",
    seeds: Seeds = 5,
    config: Config = None,
    **settings: Any,
) -> "Plan":
    """Compare algorithms with one expert and the same test episodes."""
    from tuil_core.study.presets import comparison_plan

    return comparison_plan(settings | {"config": config}, algos, seeds)


@_running
def study(file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The grid to run.")]) -> "Plan":
    """Run a grid of environments, algorithms, settings and seeds, or resume it."""
    from tuil_core.study.plan import Plan

    return Plan.read(file)


@_running
def reproduce(seeds: Seeds = 5) -> "Plan":
    """Rerun the paper's Tables 2, 3 and 4, and print both."""
    from tuil_core.study.presets import paper_plan

    return paper_plan(seeds)
