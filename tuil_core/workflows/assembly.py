"""Assembles a run from its candidate trees, whether they were trained, edited or imported."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.algorithms.common import Candidate, Problem
from tuil_core.algorithms.common.baseline import measure_expert
from tuil_core.algorithms.common.validation import agreement, own_agreement
from tuil_core.base.dataset import Dataset
from tuil_core.base.statistics import Score
from tuil_core.envs.making import module_folder
from tuil_core.envs.pool import Pool
from tuil_core.envs.rollout import Episodes
from tuil_core.explanation.disagreement import costly_share
from tuil_core.explanation.playing import RANKS, episode_of, ranked_seeds
from tuil_core.runs import EnvRecord, Episode, FrontierPoint, Result, Round, Run
from tuil_core.runs.writer import RunWriter, new_run
from tuil_core.tree import Tree
from tuil_core.tree.nodes import count_terms
from tuil_core.workflows.confirm import play_confirmed
from tuil_core.workflows.inputs import Inputs

_COMPARED_EPISODES = {True: 400, False: 50}  # by whether agreement was an aim, and episodes are cheap
_FEW_EPISODES = 25  # for the frontier's other trees, where episodes are dear
_COMPARED_STATES, _ROWS_KEPT = 5_000, 10_000


class Assembly:
    """Each round is validated and saved as it comes, so a run that is stopped keeps its best tree."""

    leader: Round  # the best so far

    def __init__(self, inputs: Inputs, problem: Problem, writer: RunWriter) -> None:
        self.inputs, self.problem, self.writer = inputs, problem, writer
        self.rounds, self.finalists = list[Round](), list[Round]()
        self._save_findings()

    def add(self, candidate: Candidate, tree: Tree) -> Round:
        """`tree` is the candidate's own, as it is to be kept."""
        problem, validator, self.latest = self.problem, self.problem.validator, candidate
        returns, fidelity = validator.so_far(tree)[: len(validator.seeds)], validator.agreement(tree)
        costs = candidate.samples, self.inputs.usage()[0], problem.seconds, candidate.changed_labels
        number, own = len(self.rounds) + 1, validator.own_agreement(tree)
        round_ = Round(number, candidate.stage, tree, len(candidate.grown), returns, fidelity, *costs, own_fidelity=own)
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
        result, pool, expert = self._result(best), self.inputs.pool, self.inputs.expert  # it counts no test
        chosen, episodes = self._test(pool, best) if pool else (self._point(best), [self._rows(best.tree)])
        self.writer.save_episodes(episodes)
        points = {chosen.nodes: chosen}
        if pool and frontier:
            seeds = self.problem.seeds.test[: None if pool.simulator.batched else _FEW_EPISODES]
            for round_ in sorted(self.finalists or self.rounds, key=self.problem.objective.preference, reverse=True):
                if len(round_.tree) not in points:
                    points[len(round_.tree)] = self._point(round_, pool.play(round_.tree, seeds, _FEW_EPISODES))
        if pool and expert and status == "finished" and self.inputs.settings.objective == "both":
            costly = costly_share(pool, expert, best.tree, self.problem.seeds.seed)
            result = replace(result, costly_disagreement=costly and min(costly, 1 - (chosen.own_fidelity or 0)))
        figures = {name: getattr(chosen, name) for name in ("score", "fidelity", "own_fidelity")}
        result = replace(result, **figures, expert_score=self.problem.baseline.score, seconds=self.problem.seconds)
        self._save_findings()
        self.writer.save_result(best.tree, replace(result, frontier=tuple(points[n] for n in sorted(points))), status)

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
        baseline = self.problem.baseline
        return Result(
            *shape,
            *costs,
            expert_score=baseline.score,
            changed_labels=round_.changed_labels,
            terms=count_terms(round_.tree.nodes),
            random_return=baseline.chance,
        )

    def _point(self, round_: Round, played: Episodes | None = None, first: int = 0) -> FrontierPoint:
        """A tree's figures, from the episodes that it has played, less the `first` few."""
        tree, expert, score, own = round_.tree, self.inputs.expert, None, None
        if played:
            score = Score.of(played.returns[first:], played.capped[first:])
            tested = played.steps.take(played.steps.episode >= first)
            own = own_agreement(expert, tested, _COMPARED_STATES) if expert else None
        theirs = agreement(tree, self.problem.baseline.test_rows)
        return FrontierPoint(round_.number, len(tree), score, theirs, own, count_terms(tree.nodes))

    def _test(self, pool: Pool, round_: Round) -> tuple[FrontierPoint, list[Episode]]:
        """Its figures, and the episodes that can be stepped through later."""
        tree, expert, seeds = round_.tree, self.inputs.expert, self.problem.seeds
        shown = ranked_seeds(seeds.validation, self.problem.validator.returns(tree))
        before = pool.simulator, pool.simulator.horizon
        traced = len(shown) + _COMPARED_EPISODES[pool.simulator.batched and self.problem.validator.expert is not None]
        played = play_confirmed(pool, tree, np.concatenate([shown, seeds.test]), traced)
        if expert and before != (pool.simulator, pool.simulator.horizon):
            self.problem = replace(self.problem, baseline=measure_expert(pool, expert, seeds))
        episodes = [episode_of(played, index, RANKS[index], seed, expert) for index, seed in enumerate(shown)]
        return self._point(round_, played, len(shown)), episodes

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
