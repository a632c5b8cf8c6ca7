"""Settings in; a stream of events and a saved run out."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from tuil_core.algorithms import Algorithm
from tuil_core.base.errors import TuilError
from tuil_core.base.progress import Progress
from tuil_core.base.settings import Settings
from tuil_core.runs import Run
from tuil_core.runs.events import Event, Finished, RoundFinished, Started
from tuil_core.runs.writer import check_out
from tuil_core.workflows.assembly import Assembly, assembling
from tuil_core.workflows.configure import algorithm_of, resolve
from tuil_core.workflows.inputs import load_inputs, pose_problem

_Path = str | PathLike[str]


def train(*, out: _Path | None = None, config: _Path | None = None, **settings: Any) -> Run:
    """Train a tree and save the run. The keywords are the names of `tuil train`'s flags."""
    with closing(train_events(Settings.parse(settings, config), out)) as events:
        return [Run(event.path, trust=True) for event in events if isinstance(event, Finished)][-1]


def train_events(settings: Settings, out: _Path | None = None, *, listed: bool = True) -> Generator[Event, None, None]:
    """Train, and report as it goes. Closing the stream, or Ctrl-C, saves the best tree so far.

    A run that is not `listed` leaves no trace in the user's store.
    """
    settings, folder = resolve(settings), check_out(Path(out)) if out else None
    with one_thread(), closing((yield from load_inputs(settings))) as inputs:
        if inputs.expert:
            yield Progress("Scoring the expert", 0)
        problem = pose_problem(inputs)
        with assembling(inputs, problem, folder, listed=listed) as run:
            yield Started(
                run.writer.path,
                inputs.settings,
                inputs.schema,
                inputs.expert_identity[0],
                problem.baseline.score,
                inputs.notes,
            )
            yield from _train(run, algorithm_of(settings))
    yield Finished(run.writer.path)


def _train(run: Assembly, algorithm: Algorithm) -> Iterator[Event]:
    try:
        yield from _rounds(run, algorithm)
        yield Progress("Testing the best tree", 1)
        best = run.problem.objective.choose(run.finalists or run.rounds, finalists=bool(run.finalists))
        run.finish(best, "finished", frontier=algorithm.searches)
    except (KeyboardInterrupt, GeneratorExit):
        if run.rounds:
            run.finish(run.leader, "interrupted", frontier=algorithm.searches and run.problem.simulator.batched)
        raise
    except Exception:
        with suppress(TuilError):
            run.writer.save_status("failed")
        raise


def _rounds(run: Assembly, algorithm: Algorithm) -> Iterator[Event]:
    limit = None if algorithm.searches else run.inputs.settings.time_limit
    yield Progress("Training", 0)
    for item in algorithm.candidates(run.problem, run.inputs.settings):
        if isinstance(item, Progress):
            yield item
            continue
        round_ = run.add(item, item.grown.simplified())
        yield RoundFinished(round_, run.leader.number)
        yield Progress("Training", item.progress)
        if limit and run.problem.seconds > limit:
            break


def one_thread() -> Any:
    """Small matrices gain nothing from more, and sums keep their order."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
