"""Runs a plan, saving each run as it finishes and skipping those that are already there."""

import os
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from tuil_core.base import files
from tuil_core.base.errors import InputError
from tuil_core.base.settings import Settings, parse_value
from tuil_core.runs import Run
from tuil_core.runs.writer import adopt_run
from tuil_core.study.backends import locally, on_cluster
from tuil_core.study.plan import Cell, Plan
from tuil_core.study.report import Report
from tuil_core.study.results import Outcome
from tuil_core.workflows.configure import resolve


def study_events(
    plan: Plan, out: Path | None = None, jobs: int | None = None, cluster: str | None = None
) -> Generator[Report | Outcome, None, None]:
    """An empty report, and then the outcome of each cell, to be added to it."""
    jobs, stem = parse_value("jobs", jobs), files.slug(plan.title) or "study"
    folder = (out or files.data_home() / "studies" / stem).expanduser().resolve()
    folder = folder if plan.resumable else folder / os.urandom(4).hex()
    with files.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    yield Report(plan.title, folder, [(cell.task, cell.variant) for cell in plan.cells], plan.paper)
    waiting = []
    for cell in plan.cells:
        try:
            yield _outcome(cell, Run(folder / cell.name), resumed=True)
        except InputError:
            waiting.append(cell)
    with closing(on_cluster(waiting, cluster) if cluster and waiting else locally(waiting, jobs)) as results:
        for cell, result in results:
            if isinstance(result, str):
                yield Outcome(cell.task, cell.variant, cell.seed, error=result)
            else:
                yield _outcome(cell, adopt_run(result, folder / cell.name, resolve(Settings(**cell.values))))


def _outcome(cell: Cell, run: Run, *, resumed: bool = False) -> Outcome:
    return Outcome(cell.task, cell.variant, cell.seed, run.summary(), resumed=resumed)


def complete(events: Generator[Report | Outcome, None, None]) -> Report:
    with closing(events):
        report = next(events)
        assert isinstance(report, Report)
        for outcome in events:
            assert isinstance(outcome, Outcome)
            report.add(outcome)
    return report
