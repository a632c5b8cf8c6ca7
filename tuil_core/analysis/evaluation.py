"""A tree's return and its agreement with the expert, on episodes that nothing was chosen by."""

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tuil_core.analysis.reopen import reopen
from tuil_core.errors import InputError
from tuil_core.expert import Expert
from tuil_core.fitting.data import Dataset
from tuil_core.records import Episode, Result
from tuil_core.rollout import Episodes, held_out_seeds
from tuil_core.runs import RunLike, load_run
from tuil_core.schema import Array
from tuil_core.scores import Score
from tuil_core.settings import OPTIONS
from tuil_core.task import Task
from tuil_core.tree import Tree
from tuil_core.workers import Workers, World, by

RANKS = ("median", "worst", "best")
_COMPARED_EPISODES, _COMPARED_STATES, _ROWS_KEPT = 50, 5_000, 10_000


@dataclass(frozen=True)
class Figures:
    score: Score | None
    fidelity: float | None
    own_fidelity: float | None
    episodes: list[Episode]

    def completing(self, result: Result) -> Result:
        return replace(result, score=self.score, fidelity=self.fidelity, own_fidelity=self.own_fidelity)


def evaluate(
    run: RunLike,
    episodes: int = 1_000,
    seed: int | None = None,
    *,
    trust: bool = False,
    env: Any = None,
    jobs: int | None = None,
) -> Score:
    """Play a run's tree. The episodes reset with `seed`, `seed + 1`, …, or else with the run's test seeds."""
    run = load_run(run, trust=trust)
    check_episodes(episodes)
    seeds = held_out_seeds(run.settings.seed, episodes) if seed is None else check_seed(seed) + np.arange(episodes)
    with closing(Workers(World(reopen(run, env)), jobs)) as workers:
        played = workers.play(by(run.tree.drive), seeds)
    return Score.of(played.returns, played.capped)


def check_episodes(episodes: int) -> int:
    if not 1 <= episodes <= (most := OPTIONS["test_episodes"].high):
        raise InputError(f"--episodes cannot be {episodes}.", f"Give 1 to {most:,}.")
    return episodes


def check_seed(seed: int) -> int:
    if not 0 <= seed < 2**62:
        raise InputError(f"A seed cannot be {seed}.", "Give a whole number from 0 up.")
    return seed


def ranked_seeds(seeds: Array, returns: Array) -> Array:
    """The seeds of the episodes that `RANKS` names."""
    return np.asarray(seeds[np.argsort(returns, kind="stable")[[len(seeds) // 2, 0, -1]]])


def episode_of(played: Episodes, place: int, title: str, seed: int, expert: Expert | None) -> Episode:
    steps = played.steps.take(played.steps.episode == place)
    advice = expert.consult(steps.observations, steps.step) if expert else ()
    return Episode(title, int(seed), steps.observations, steps.actions, steps.rewards, *advice)


def examine(task: Task, tree: Tree) -> Figures:
    """Test a final tree, and record the episodes that can be stepped through later."""
    fidelity = task.agreement(tree, task.test_rows)
    if task.world is None:
        rows = task.test_rows.take(slice(_ROWS_KEPT))
        states, labels = (rows.observations, rows.labels) if len(rows) else (task.unlabelled_rows[:_ROWS_KEPT], None)
        table = Episode("held-out rows" if task.settings.algo else "rows", None, states, tree.act(states), None, labels)
        return Figures(None, fidelity, None, [table])
    shown = ranked_seeds(task.validation_seeds, task.validate(tree))
    seeds = np.concatenate([shown, task.test_seeds])
    played = task.workers.play(by(tree.drive), seeds, record=len(shown) + _COMPARED_EPISODES)
    episodes = [episode_of(played, place, RANKS[place], seed, task.teacher) for place, seed in enumerate(shown)]
    own_fidelity = None
    if task.teacher:
        tested = np.flatnonzero(played.steps.episode >= len(shown))
        steps = played.steps.take(np.random.default_rng(0).permutation(tested)[:_COMPARED_STATES])
        labels = task.teacher.consult(steps.observations, steps.step)[0]
        own_fidelity = task.agreement(tree, Dataset.unweighted(steps.observations, labels))
    score = Score.of(played.returns[len(shown) :], played.capped[len(shown) :])
    return Figures(score, fidelity, own_fidelity, episodes)
