"""Assembles a run from its candidate trees, whether they were trained, edited or imported."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.algorithms.common import Candidate, Problem
from tuil_core.algorithms.common.baseline import measure_expert
from tuil_core.algorithms.common.validation import agreement
from tuil_core.base.dataset import Dataset
from tuil_core.base.statistics import Score
from tuil_core.envs.making import module_folder
from tuil_core.envs.pool import Pool
from tuil_core.explanation.playing import RANKS, episode_of, ranked_seeds
from tuil_core.runs import EnvRecord, Episode, FrontierPoint, Result, Round, Run
from tuil_core.runs.writer import RunWriter, new_run
from tuil_core.tree import Tree
from tuil_core.workflows.confirm import play_confirmed
from tuil_core.workflows.inputs import Inputs

_COMPARED_EPISODES, _COMPARED_STATES, _ROWS_KEPT = 50, 5_000, 10_000


class Assembly:
    """Each round is validated and saved as it comes, so a run that is stopped keeps its best tree."""

    leader: Round  # the best so far

    def __init__(self, inputs: Inputs, problem: Problem, writer: RunWriter) -> None:
        self.inputs, self.problem, self.writer = inputs, problem, writer
        self.rounds, self.finalists = list[Round](), list[Round]()
        self._save_findings()

    def add(self, candidate: Candidate, tree: Tree) -> Round:
        """`tree` is the candidate's own, as it is to be kept."""
        problem, self.latest = self.problem, candidate
        returns, fidelity = problem.validator.returns(tree), problem.validator.agreement(tree)
        costs = candidate.samples, self.inputs.usage()[0], problem.seconds, candidate.changed_labels
        round_ = Round(len(self.rounds) + 1, candidate.stage, tree, len(candidate.grown), returns, fidelity, *costs)
        self.writer.save_round(round_)
        self.leader = max(self.leader, round_, key=problem.objective.preference) if self.rounds else round_
        self.rounds.append(round_)
        self.finalists += [round_] * candidate.finalist
        if round_.number == 1:
            self.writer.save_sample(candidate.data)
        if self.leader is round_:
            self.writer.save_result(tree, self._result(round_))
        return round_

    def finish(self, best: Round, status: str, *, frontier: bool = False) -> None:
        """Test the chosen tree and, for a frontier, the best of every other size."""
        self.writer.save_sample(self.latest.data)
        result, pool = self._result(best), self.inputs.pool  # its counts leave out the test
        score, own_fidelity, episodes = self._test(pool, best.tree) if pool else (None, None, [self._rows(best.tree)])
        self.writer.save_episodes(episodes)
        result = replace(result, expert_score=self.problem.baseline.score)
        others = sorted(self.finalists or self.rounds, key=self.problem.objective.preference) if frontier else []
        points = {len(best.tree): self._point(best, score)}
        for round_ in reversed(others):
            if pool and len(round_.tree) not in points:
                played = pool.play(round_.tree, self.problem.seeds.test)
                points[len(round_.tree)] = self._point(round_, Score.of(played.returns, played.capped))
        result = replace(result, score=score, fidelity=points[len(best.tree)].fidelity, own_fidelity=own_fidelity)
        result = replace(result, frontier=tuple(map(points.__getitem__, sorted(points))), seconds=self.problem.seconds)
        self._save_findings()
        self.writer.save_result(best.tree, result, status)

    def _save_findings(self) -> None:
        schema, record = self.inputs.schema, None
        if pool := self.inputs.pool:
            folder = module_folder(self.inputs.settings.env)
            schema = pool.simulator.schema_as_seen()
            record = EnvRecord(pool.simulator.code, pool.simulator.horizon, folder)
        self.writer.save_findings(schema, self.inputs.notes, record)

    def _result(self, round_: Round) -> Result:
        shape = round_.number, len(round_.tree), round_.raw_nodes, round_.tree.depth
        costs = self.latest.samples, *self.inputs.usage(), self.problem.seconds
        return Result(*shape, *costs, expert_score=self.problem.baseline.score, changed_labels=round_.changed_labels)

    def _point(self, round_: Round, score: Score | None) -> FrontierPoint:
        return FrontierPoint(
            round_.number, len(round_.tree), score, agreement(round_.tree, self.problem.baseline.test_rows)
        )

    def _test(self, pool: Pool, tree: Tree) -> tuple[Score, float | None, list[Episode]]:
        """The return, the agreement on the tree's own states, and the episodes that can be stepped through later."""
        expert, seeds, own_fidelity = self.inputs.expert, self.problem.seeds, None
        shown = ranked_seeds(seeds.validation, self.problem.validator.returns(tree))
        before = pool.simulator, pool.simulator.horizon
        played = play_confirmed(pool, tree, np.concatenate([shown, seeds.test]), len(shown) + _COMPARED_EPISODES)
        if expert and before != (pool.simulator, pool.simulator.horizon):
            self.problem = replace(self.problem, baseline=measure_expert(pool, expert, seeds))
        episodes = [episode_of(played, index, RANKS[index], seed, expert) for index, seed in enumerate(shown)]
        if expert:
            tested = np.flatnonzero(played.steps.episode >= len(shown))
            steps = played.steps.take(np.random.default_rng(0).permutation(tested)[:_COMPARED_STATES])
            labels = expert.label(steps)[0]
            own_fidelity = agreement(tree, Dataset.unweighted(steps.observations, labels))
        return Score.of(played.returns[len(shown) :], played.capped[len(shown) :]), own_fidelity, episodes

    def _rows(self, tree: Tree) -> Episode:
        """Without an environment, the rows that can be stepped through."""
        labelled = self.problem.baseline.test_rows
        rows = (labelled or self.latest.data).take(slice(_ROWS_KEPT))
        title, states = "held-out rows" if self.inputs.settings.algo else "rows", rows.observations
        return Episode(title, None, states, tree.act(states), None, rows.labels if labelled else None)


@contextmanager
def assembling(
    inputs: Inputs, problem: Problem, out: Path | None, *, parent: str | None = None, listed: bool = True
) -> Iterator[Assembly]:
    settings = replace(inputs.settings, test_episodes=len(problem.seeds.test) or None)
    names: dict[str, Any] = {"env": inputs.env_name, "expert": inputs.expert_identity, "parent": parent}
    with new_run(settings, inputs.schema, out, **names, receipt=listed) as writer:
        yield Assembly(inputs, problem, writer)


def save_tree(
    inputs: Inputs, problem: Problem, tree: Tree, data: Dataset, out: Path | None = None, parent: Run | None = None
) -> Run:
    """Save an edited or imported tree, tested as training would, on episodes that no edit was chosen by."""
    trusted = parent is None or parent.trusted
    with assembling(inputs, problem, out, parent=parent.name if parent else None, listed=trusted) as run:
        run.finish(run.add(Candidate(tree, "edit" if parent else "imported", data, len(data), 1.0), tree), "finished")
    return Run(run.writer.path, trust=trusted)
