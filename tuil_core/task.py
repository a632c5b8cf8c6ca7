"""A run's inputs, loaded and checked: what every algorithm works with."""

import math
import time
from collections.abc import Generator
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from tuil_core.demos.load import load_recordings
from tuil_core.demos.recordings import Recordings
from tuil_core.envs.base import Simulator
from tuil_core.envs.load import load_simulator
from tuil_core.errors import InputError
from tuil_core.events import Progress
from tuil_core.expert import Expert
from tuil_core.experts.load import load_expert
from tuil_core.fitting.data import Dataset
from tuil_core.rollout import Episodes, held_out_seeds, training_seeds, validation_seeds
from tuil_core.schema import Array, Schema
from tuil_core.scores import Score
from tuil_core.settings import Settings
from tuil_core.tree import Nodes, Tree
from tuil_core.workers import Pilot, Workers, World, by, by_expert

Value = TypeVar("Value")

MAX_NUMBERS = 500_000_000
FEWEST_EPISODES = 32  # that one round's states are drawn from
_EXPERT_VALIDATION, _EXPERT_TEST = 20, 100  # episodes behind the agreement figures
_MANY_TESTS, _FEW_TESTS, _BRIEF = 1_000, 100, 20  # few only where episodes are slow, and longer than this
_MOST_COMPARED = 20_000  # states behind one agreement figure


class Task:
    """Without an environment there is no `world`, and the recordings are split for training, validation and test."""

    def __init__(self, settings: Settings, schema: Schema, world: World | None, recordings: Recordings | None) -> None:
        self.settings, self.schema, self.world = settings, schema, world
        self.rng = np.random.default_rng(settings.seed)
        self.started = time.perf_counter()
        self.expert_score: Score | None = None
        self.expert_level, self.expert_doubt = math.inf, 0.0  # its mean on validation episodes, and two standard errors
        self._validated: dict[Nodes, Array] = {}  # the trees' validation returns so far
        self.episode_length = math.inf  # the mean of the latest episodes
        self.unlabelled_rows = schema.encode([])  # to step through, where there are neither episodes nor labels
        self.demos = self.validation_rows = self.test_rows = Dataset.empty(schema)
        if recordings is not None:
            parts = recordings.split(self.rng, validation=settings.ccp_alpha == "auto") if world is None else None
            self.demos, self.validation_rows, self.test_rows = parts or (recordings.data,) * 3

    @cached_property
    def workers(self) -> Workers:
        assert self.world is not None, "this run has no environment"
        return Workers(self.world, self.settings.jobs)

    @property
    def simulator(self) -> Simulator:
        return self.workers.world.simulator

    @property
    def expert(self) -> Expert:
        return self.workers.world.expert

    @property
    def teacher(self) -> Expert | None:
        return self.world.teacher if self.world else None

    @property
    def expert_identity(self) -> tuple[str, str]:
        return (self.teacher.name, self.teacher.digest) if self.teacher else ("", "")

    @property
    def usage(self) -> tuple[int, int]:
        """Environment steps and expert queries so far."""
        steps, queries = self.world.usage().tolist() if self.world else (0, 0)
        return steps, queries

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    @cached_property
    def validation_seeds(self) -> Array:
        return validation_seeds(self.settings.seed, self.settings.validation_episodes)

    @cached_property
    def test_seeds(self) -> Array:
        return held_out_seeds(self.settings.seed, self.settings.test_episodes or 0)

    def close(self) -> None:
        if self.world is not None:
            self.workers.close()

    def score_expert(self) -> None:
        """Play the expert once, for its return and for the states on which trees are compared with it."""
        if self.settings.test_episodes is None:
            length = self.workers.play(by_expert, validation_seeds(self.settings.seed, 5)).lengths.mean()
            self.settings = replace(self.settings, test_episodes=_MANY_TESTS if length < _BRIEF else _FEW_TESTS)
        first = _EXPERT_VALIDATION
        tests = self.test_seeds[: None if self.expert.cheap or not self.simulator.batched else _EXPERT_TEST]
        seeds = np.concatenate([validation_seeds(self.settings.seed, first), tests])
        played = self.workers.play(by_expert, seeds, record=first + _EXPERT_TEST)
        self.simulator.steps = self.expert.queries = 0  # scoring the expert is no cost of learning
        self.expert_score = Score.of(played.returns[first:], played.capped[first:])
        self.expert_level, self.episode_length = played.returns[:first].mean(), played.lengths[:first].mean()
        self.expert_doubt = 2 * Score.of(played.returns[:first]).standard_error
        if not self.settings.demos:
            states = Dataset.unweighted(played.steps.observations, played.steps.actions)
            parts = (states.take(rows) for rows in (played.steps.episode < first, played.steps.episode >= first))
            self.validation_rows, self.test_rows = (part.thinned(_MOST_COMPARED) for part in parts)

    @property
    def quick(self) -> bool:
        """Whether thousands of episodes are affordable."""
        return self.simulator.batched or self.episode_length < _BRIEF

    def agreement(self, tree: Tree, rows: Dataset) -> float | None:
        """The share of the rows on which the tree takes the labelled action."""
        return float(self.schema.actions.agree(tree.act(rows.observations), rows.labels).mean()) if len(rows) else None

    def validate(self, tree: Tree) -> Array:
        """The tree's return in each validation episode."""
        if self.world is None:
            return np.zeros(0)
        if tree.nodes not in self._validated:
            self._validated[tree.nodes] = self.workers.play(by(tree.drive), self.validation_seeds).returns
        return self._validated[tree.nodes]

    def riders(self, tree: Tree | None) -> Array:
        """The tree's validation seeds, if they are still to be played and cost almost nothing in another batch."""
        wanted = tree is not None and tree.nodes not in self._validated and self.simulator.batched
        return self.validation_seeds[: None if wanted else 0]

    def keep_returns(self, tree: Tree | None, riders: Array, returns: Array) -> None:
        """Take the tree's validation from the returns of a batch that ended with its riders."""
        if tree and len(riders):
            self._validated[tree.nodes] = returns[-len(riders) :]

    def visit(self, pilot: Pilot, count: int, tree: Tree | None = None) -> tuple[Array, Array, Array]:
        """`count` observations from many training episodes, with the actions taken there and their steps.

        Give `tree` where the pilot lets it drive validation episodes alone, so that those ride along.
        """
        played: list[Episodes] = []
        while (missing := count - sum(len(part.steps) for part in played)) > 0:
            episodes = max(0 if played else FEWEST_EPISODES, math.ceil(1.2 * missing / self.episode_length), 1)
            seeds, riders = training_seeds(self.rng, episodes), self.riders(tree)
            played.append(self.workers.play(pilot, np.concatenate([seeds, riders]), record=episodes))
            self.episode_length = played[-1].lengths[:episodes].mean()
            self.keep_returns(tree, riders, played[-1].returns)
        steps = Episodes.join(played).steps
        picked = steps.take(np.sort(self.rng.choice(len(steps), count, replace=False, shuffle=False)))
        return picked.observations, picked.actions, picked.step


def open_task(settings: Settings) -> Generator[Progress, None, Task]:
    """Load and check everything that resolved settings name. Their last defaults depend on what is loaded."""
    simulator = recordings = expert = None
    if settings.env is not None:
        yield Progress("Loading the environment", 0)
        simulator = load_simulator(settings)
        numbers = (settings.samples or 0) * (settings.iterations or 1) * len(simulator.schema.features)
        if numbers > MAX_NUMBERS:
            message = f"These rounds would collect {numbers:,} feature values, and the limit is {MAX_NUMBERS:,}."
            raise InputError(message, "Lower --samples or --iterations.", "samples")
    if settings.demos:
        yield Progress("Reading the recordings", 0)
        recordings = load_recordings(settings, simulator)
    if simulator and settings.expert is not None:
        expert = yield from load_expert(settings, simulator)
    valued = expert is not None and expert.has_values
    rollouts = settings.algo == "aggrevate" or (settings.algo == "viper" and not valued)
    if simulator and (rollouts or settings.algo == "hybrid"):
        simulator.check_restorable()
    settings = replace(settings, samples=settings.samples or (250 if rollouts else 2_500))
    if simulator is None:
        assert recordings is not None
        return Task(settings, recordings.schema, None, recordings)
    simulator.steps = 0
    if settings.test_episodes is None and (simulator.batched or expert is None):  # else its episodes decide
        settings = replace(settings, test_episodes=_MANY_TESTS if simulator.batched else _FEW_TESTS)
    return Task(settings, simulator.schema, World(simulator, expert), recordings)


def drain(work: Generator[Any, None, Value]) -> Value:
    """The result of some work, without its reports of progress."""
    while True:
        try:
            next(work)
        except StopIteration as end:
            result: Value = end.value
            return result
