"""Settings in; a stream of events and a saved run out."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from tuil_core.algorithms.learner import Candidate
from tuil_core.analysis.evaluation import examine
from tuil_core.errors import TuilError
from tuil_core.events import Event, Finished, Progress, RoundFinished, Started
from tuil_core.records import FrontierPoint, Result, Round
from tuil_core.runs import Run
from tuil_core.runs.writer import RunWriter, check_out, new_run
from tuil_core.scores import Score
from tuil_core.selection import Selection
from tuil_core.settings import Settings
from tuil_core.task import Task, open_task
from tuil_core.workers import by

_Path = str | PathLike[str]


def train(*, out: _Path | None = None, config: _Path | None = None, **settings: Any) -> Run:
    """Train a tree and save the run. The keywords are the names of `tuil train`'s flags."""
    with closing(train_events(Settings.parse(settings, config), out)) as events:
        return [Run(event.path, trust=True) for event in events if isinstance(event, Finished)][-1]


def train_events(settings: Settings, out: _Path | None = None, *, listed: bool = True) -> Generator[Event, None, None]:
    """Train, and report as it goes. Closing the stream, or Ctrl-C, saves the best tree so far.

    A run that is not `listed` leaves no trace in the user's store.
    """
    settings, folder = settings.resolved(), check_out(Path(out)) if out else None
    with _thread_pools().limit(limits=1):  # small matrices gain nothing from threads, and sums keep their order
        task = yield from open_task(settings)
        with closing(task):
            if task.teacher:
                yield Progress("Scoring the expert", 0)
                task.score_expert()
            env = task.simulator.name if task.world else Path(str(settings.demos)).stem
            expert = task.expert_identity
            with new_run(task.settings, task.schema, folder, env=env, expert=expert, receipt=listed) as writer:
                yield Started(writer.path, task.settings, task.schema, expert[0], task.expert_score)
                yield from _Training(task, writer).events()
    yield Finished(writer.path)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _Training:
    def __init__(self, task: Task, writer: RunWriter) -> None:
        self.task, self.writer, self.selection = task, writer, Selection(task)
        self.latest: Candidate | None = None

    def events(self) -> Iterator[Event]:
        try:
            yield from self._rounds()
            yield Progress("Testing the best tree", 1)
            self._finish(self.selection.winner(), "finished")
        except (KeyboardInterrupt, GeneratorExit):
            if self.selection.rounds:
                self._finish(self.selection.leader, "interrupted")
            raise
        except Exception:
            with suppress(TuilError):
                self.writer.save_status("failed")
            raise

    def _rounds(self) -> Iterator[Event]:
        task, limit = self.task, self.task.settings.time_limit
        yield Progress("Training", 0)
        for item in import_module(f"tuil_core.algorithms.{task.settings.algo}").candidates(task):
            if isinstance(item, Progress):
                yield item
                continue
            round_ = self._record(item)
            yield RoundFinished(round_, self.selection.leader.number)
            yield Progress("Training", item.progress)
            if limit and task.seconds > limit and task.settings.algo != "auto":  # auto paces itself
                break

    def _record(self, candidate: Candidate) -> Round:
        task, tree, number = self.task, candidate.grown.simplified(), len(self.selection.rounds) + 1
        scores = task.validate(tree), task.agreement(tree, task.validation_rows)
        samples, steps = candidate.samples, task.usage[0]
        round_ = Round(number, candidate.stage, tree, len(candidate.grown), *scores, samples, steps, task.seconds)
        self.writer.save_round(round_)
        self.latest = candidate
        self.selection.add(round_, finalist=candidate.finalist)
        if number == 1:
            self.writer.save_sample(candidate.data)
        if self.selection.leader is round_:
            self.writer.save_result(tree, self._result(round_))
        return round_

    def _result(self, round_: Round) -> Result:
        task, tree = self.task, round_.tree
        shape = round_.number, len(tree), round_.raw_nodes, tree.depth
        samples = self.selection.rounds[-1].samples
        return Result(*shape, samples, *task.usage, task.seconds, expert_score=task.expert_score)

    def _finish(self, best: Round, status: str) -> None:
        task, writer = self.task, self.writer
        assert self.latest is not None
        writer.save_sample(self.latest.data)
        result, figures = self._result(best), examine(task, best.tree)  # the counts leave out the test
        frontier = [FrontierPoint(best.number, len(best.tree), figures.score, figures.fidelity)]
        if task.settings.algo == "auto" and (status == "finished" or task.simulator.batched):
            frontier = [frontier[0] if other is best else self._point(other) for other in self.selection.frontier(best)]
        writer.save_episodes(figures.episodes)
        result = replace(figures.completing(result), frontier=tuple(frontier), seconds=task.seconds)
        writer.save_result(best.tree, result, status)

    def _point(self, round_: Round) -> FrontierPoint:
        task, tree = self.task, round_.tree
        played = task.workers.play(by(tree.drive), task.test_seeds)
        score = Score.of(played.returns, played.capped)
        return FrontierPoint(round_.number, len(tree), score, task.agreement(tree, task.test_rows))
