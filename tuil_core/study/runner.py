"""Runs a plan, saving each run as it finishes and skipping those that are already there."""

import os
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from pathlib import Path

from tuil_core.base import files
from tuil_core.base.errors import InputError, TuilError
from tuil_core.base.settings import Settings, is_object, names_code, parse_value
from tuil_core.runs import Run
from tuil_core.runs.folder import HEAD
from tuil_core.runs.writer import adopt_run
from tuil_core.study.backends import locally, on_cluster
from tuil_core.study.plan import Cell, Plan
from tuil_core.study.report import Report
from tuil_core.study.results import Outcome
from tuil_core.study.sources import unchanged
from tuil_core.workflows.configure import resolve
from tuil_core.workflows.inputs import simulator_of

_OF_ENV = ("env", "env_args", "max_steps")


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
        if run := _finished_run(folder / cell.name):
            yield _outcome(cell, run, resumed=True)
        else:
            waiting.append(cell)
    if jobs != 1 and len(waiting) > 1 and not cluster and not all(map(_plays_in_processes, _environments(waiting))):
        jobs = 1
    with closing(on_cluster(waiting, cluster) if cluster and waiting else locally(waiting, jobs)) as results:
        for cell, result in results:
            if isinstance(result, str):
                yield Outcome(cell.task, cell.variant, cell.seed, error=result)
            else:
                _set_aside(folder / cell.name)
                yield _outcome(cell, adopt_run(result, folder / cell.name, resolve(Settings(**cell.values))))


def _finished_run(path: Path) -> Run | None:
    with suppress(InputError):
        return Run(path) if unchanged(path) else None
    return None


def _set_aside(path: Path) -> None:
    """An outdated run makes room for the new one, and is kept."""
    if (path / HEAD).exists():
        with files.writing(path):
            (path.parent / "outdated").mkdir(exist_ok=True)
            path.rename(path.parent / "outdated" / f"{path.name}-{os.urandom(4).hex()}")


def _environments(cells: list[Cell]) -> Iterable[Settings]:
    """The distinct environments that hold a user's code."""
    given = [Settings(**{name: value for name, value in cell.values.items() if name in _OF_ENV}) for cell in cells]
    return {repr(item): item for item in given if names_code(item) or is_object(item.env)}.values()


def _plays_in_processes(settings: Settings) -> bool:
    """Runs whose environments share a file or a connection would disturb each other. An error shows in each run."""
    with suppress(TuilError):
        return simulator_of(settings).in_processes
    return True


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
