"""Stepping through a tree's episodes, asking what if, and editing it. The app only shows this."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tuil_core.analysis.evaluation import RANKS, check_seed, episode_of, ranked_seeds
from tuil_core.analysis.explanation import Explainer, Explanation
from tuil_core.analysis.insight import Insight
from tuil_core.analysis.reopen import no_environment, reopen, reopen_expert
from tuil_core.analysis.saving import save_tree
from tuil_core.analysis.space import Space
from tuil_core.errors import InputError, TuilError, WorkError, suggest
from tuil_core.fitting.data import Dataset
from tuil_core.records import Episode
from tuil_core.rollout import run_batch, validation_seeds
from tuil_core.runs import Run, RunLike, load_run
from tuil_core.schema import FLOAT32_MAX, Array, Schema
from tuil_core.task import Task
from tuil_core.tree import Action, Leaf, Test, Tree, float32
from tuil_core.tree.text import number
from tuil_core.workers import World, by

Breakpoint = int | Literal["change", "disagree"]
_RANKED_AMONG = 100


@dataclass(frozen=True)
class Take:
    """An episode as it is shown. It last started afresh at `origin`: from its seed, or from `coordinates`."""

    episode: Episode
    origin: int = 0
    coordinates: Array | None = None
    original: "Take | None" = None  # the episode that it branched from


def _ranges(schema: Schema, states: Array) -> list[tuple[float, float]]:
    """For each coordinate, a range a little wider than these states."""
    coordinates = schema.to_coordinates(states).astype(np.float64)
    low, high = coordinates.min(axis=0), coordinates.max(axis=0)
    if schema.grid:
        low, high = np.array([(feature.low, feature.high) for feature in schema.coordinates], dtype=np.float64).T
    pad = np.where([feature.integer for feature in schema.coordinates] | (low == high), 0.49, 0.05 * (high - low))
    return list(zip((low - pad).tolist(), (high + pad).tolist(), strict=True))


class Debugger:
    """Saved episodes need nothing but the run. The environment and the expert load when first needed."""

    def __init__(self, run: RunLike, *, trust: bool = False, env: Any = None) -> None:
        self.run, self._env = load_run(run, trust=trust), env
        self.schema, self.space = self.run.schema, Space.of(self.run)
        self.step = 0
        self.supposed: Array | None = None
        self.edits: list[Tree] = []  # the trees that undo returns to
        self.expert_problem = ""
        self._use(self.run.tree)
        if self.run.episodes:
            self._show(Take(self.run.episodes[0]))
        elif self.run.settings.env is not None:
            self.load_rank(RANKS[0])
        else:  # a table's run that was stopped before its rows were saved
            rows, labels = self.run.sample.observations, self.run.sample.labels
            self._show(Take(Episode("training rows", None, rows, self.tree.act(rows), None, labels)))

    def _use(self, tree: Tree) -> None:
        self.insight = Insight(tree, self.run.sample)
        self.explainer, self.tree = Explainer(tree, self.space, self.run.sample.observations), tree

    def _show(self, take: Take, step: int = 0) -> None:
        self.step, self.supposed = 0, None
        self.take, self.episode, self.leaves = take, take.episode, self.tree.apply(take.episode.observations)
        seen = np.concatenate([take.episode.observations, self.run.sample.observations[::10]])
        self.extent = take.episode.observations.min(axis=0), take.episode.observations.max(axis=0)
        self.coordinate_ranges = _ranges(self.schema, seen)
        self.go(step)

    @cached_property
    def task(self) -> Task:
        run, world = self.run, None
        settings = replace(run.settings, jobs=1, env=run.settings.env if self._env is None else self._env)
        if settings.env is not None:
            world = World(reopen(run, self._env))
            try:
                world.teacher = reopen_expert(run, world.simulator) if settings.expert else None
            except TuilError as error:
                self.expert_problem = str(error)
        return Task(settings, self.schema, world, None)

    @property
    def playable(self) -> bool:
        return self.episode.seed is not None

    def main_coordinates(self) -> tuple[int, int]:
        """The places of the two most important of `schema.coordinates`."""
        shares, angles = self.insight.importance, self.schema.angles
        paired = [index for angle in angles for index in (angle.cos, angle.sin)]
        weights = np.array([*(shares[angle.cos] + shares[angle.sin] for angle in angles), *np.delete(shares, paired)])
        top = np.argsort(-weights, kind="stable")[:2]
        return (1, 0) if self.schema.grid and len(weights) > 1 else (int(top.min()), int(top.max()))

    # Stepping

    @property
    def state(self) -> Array:
        return self.episode.observations[self.step] if self.supposed is None else self.supposed

    @property
    def action(self) -> Action:
        """What the tree chooses in the shown state."""
        return Leaf.of(self.tree.act(self.state[None])[0]).action

    @property
    def explanation(self) -> Explanation:
        return Explanation(self.explainer, self.state)

    @property
    def disagreements(self) -> Array:
        """For each step, whether the expert would have acted otherwise."""
        episode = self.episode
        if episode.expert_actions is None:
            return np.zeros(len(episode), dtype=bool)
        return ~self.schema.actions.agree(episode.actions, episode.expert_actions)

    def advice(self) -> tuple[Action | None, Array | None]:
        """The expert's action and values in the shown state, where they are known."""
        actions, values, row = self.episode.expert_actions, self.episode.expert_values, self.step
        if self.supposed is not None:
            teacher = self.task.teacher if "task" in vars(self) else None
            (actions, values), row = teacher.consult(self.supposed[None]) if teacher else (None, None), 0
        return None if actions is None else Leaf.of(actions[row]).action, None if values is None else values[row]

    def go(self, step: int) -> None:
        self.step, self.supposed = min(max(step, 0), len(self.episode) - 1), None

    def fires(self, node: int) -> Array:
        """For each step, whether its path passes this node."""
        return self.tree.passes(node, self.leaves)

    def run_until(self, condition: Breakpoint) -> bool:
        """Go to the next step at which a node fires, the action changes or the expert disagrees, if there is one."""
        if condition == "change":
            actions = self.episode.actions
            hits = (actions != np.roll(actions, 1, axis=0)).reshape(len(actions), -1).any(axis=1)
        else:
            hits = self.disagreements if isinstance(condition, str) else self.fires(condition)
        if len(ahead := np.flatnonzero(hits[self.step + 1 :])):
            self.go(self.step + 1 + int(ahead[0]))
        return bool(len(ahead))

    # Episodes

    def _world(self) -> World:
        if self.task.world is None:
            raise no_environment(self.run)
        return self.task.world

    def load_seed(self, seed: int, title: str = "chosen") -> None:
        self._world()
        played = self.task.workers.play(by(self.tree.drive), np.array([check_seed(seed)]), record=1)
        self._show(Take(episode_of(played, 0, title, seed, self.task.teacher)))

    def load_rank(self, rank: str) -> None:
        """The median, worst or best of a hundred validation episodes."""
        if rank not in RANKS:
            raise InputError(f"There is no episode {rank!r}.", suggest(rank, RANKS))
        stored = {episode.title: episode for episode in self.run.episodes}
        if rank in stored and self.tree == self.run.tree and self.run.settings.validation_episodes == _RANKED_AMONG:
            return self._show(Take(stored[rank]))
        self._world()
        seeds = validation_seeds(self.run.settings.seed, _RANKED_AMONG)
        returns = self.task.workers.play(by(self.tree.drive), seeds).returns
        return self.load_seed(int(ranked_seeds(seeds, returns)[RANKS.index(rank)]), rank)

    def load_start(self, coordinates: Array) -> None:
        """An episode from a start of one's choice, as values of `schema.coordinates`."""
        self._world()
        self._show(self._play(Take(self.episode, 0, np.asarray(coordinates)), 0, None, "chosen start"))

    # What if

    def suppose(self, coordinates: Array | None) -> None:
        """Show another state, as values of `schema.coordinates`, until the next step."""
        self.supposed = None if coordinates is None else self.schema.from_coordinates(np.array([coordinates]))[0]

    def play_on(self, action: Action | None = None) -> None:
        """Branch here: from the supposed state if there is one, with this action first if one is given."""
        self._world()
        take = self.take
        if self.supposed is not None:
            take = Take(self.episode, self.step, self.schema.to_coordinates(self.supposed[None])[0])
        branch = self._play(take, self.step, action, "what if")
        self._show(replace(branch, original=self.take.original or self.take), self.step)

    def drop_branch(self) -> None:
        self._show(self.take.original or self.take, self.step)

    def _play(self, take: Take, step: int, action: Action | None, title: str) -> Take:
        """Repeat the episode's actions from its origin up to a step, and let the tree drive from there."""
        world, old, origin, tree = self._world(), take.episode, take.origin, self.tree
        simulator, seeds = world.simulator, np.array([old.seed or 0])
        forced = None if action is None else self.schema.actions.batch([self.schema.actions.legal(action)])

        def drive(observations: Array, episodes: Array, since: int) -> Array:
            now = origin + since
            repeating = now <= step and (since or take.coordinates is None)
            if repeating and not np.allclose(observations[0], old.observations[now], 1e-3, 1e-3):
                raise WorkError(f"{simulator.name} did not repeat this episode from its seed, so it cannot branch.")
            if now < step:
                return old.actions[now : now + 1]
            return forced if now == step and forced is not None else tree.act(observations)

        batch = simulator.start(seeds) if take.coordinates is None else simulator.place(take.coordinates[None], seeds)
        played = run_batch(simulator, batch, drive, simulator.horizon - origin, record=1)
        return replace(take, episode=episode_of(played, 0, title, seeds[0], world.teacher).after(old, origin))

    # Editing

    def _test_at(self, node: int) -> Test:
        if not isinstance(test := self.tree.nodes[node], Test):
            raise InputError("A leaf has no threshold.")
        return test

    def set_threshold(self, node: int, threshold: float) -> None:
        test = self._test_at(node)
        if not abs(threshold) <= FLOAT32_MAX:
            raise InputError(f"{threshold} is not a finite 32-bit number.")
        self.edit(self.tree.with_node(node, test._replace(threshold=float32(threshold))))

    def nudge(self, node: int, direction: int) -> None:
        """Move a threshold by about a twentieth of its sum's spread, or by 1 for whole numbers."""
        test = self._test_at(node)
        spread = math.hypot(*(weight * self.space.scale[feature] for feature, weight in test.terms))
        whole = test.feature is not None and self.schema.features[test.feature].integer
        step = 1 if whole else float(number(spread / 20, 1))
        self.set_threshold(node, (round(test.threshold / step) + direction) * step)

    def set_action(self, node: int, action: Action) -> None:
        """Make a node a leaf with this action."""
        self.edit(self.tree.with_node(node, Leaf(self.schema.actions.legal(action))))

    def prune(self, node: int) -> None:
        """Replace a branch with the action that most of its training states have."""
        if isinstance(self.tree.nodes[node], Leaf):
            raise InputError("A leaf cannot be pruned.", "Choose the test above it.")
        self.set_action(node, self.insight.stats.action(node))

    def edit(self, tree: Tree) -> None:
        before = self.tree
        self.view(tree)
        self.edits.append(before)

    def undo(self) -> bool:
        if undone := bool(self.edits):
            self.view(self.edits[-1])
            self.edits.pop()
        return undone

    def view(self, tree: Tree) -> None:
        """Let another tree drive this episode from its start."""
        before, step, take = self.tree, self.step, self.take.original or self.take
        self._use(tree)
        try:
            if self.playable:
                take = self._play(take, 0, None, take.episode.title if tree == self.run.tree else "same start")
            else:
                take = Take(replace(take.episode, actions=tree.act(take.episode.observations)))
        except TuilError:
            self._use(before)
            raise
        self._show(take, step)

    def merit(self, tree: Tree) -> float:
        """The mean return on validation episodes. Without an environment, the accuracy on the training rows."""
        if self.playable:
            return float(self.task.validate(tree).mean())
        return self.task.agreement(tree, self.run.sample) or 0.0

    def save(self, out: Path | None = None) -> Run:
        """The shown tree as a new run, with this one as its parent."""
        run, task = self.run, self.task
        if task.teacher:
            task.score_expert()
        elif task.world is None:
            task.unlabelled_rows = self.episode.observations
            if self.episode.expert_actions is not None:
                task.test_rows = Dataset.unweighted(self.episode.observations, self.episode.expert_actions)
        task.settings = replace(task.settings, jobs=run.settings.jobs)
        expert = (run.expert_name, run.expert_digest)
        return save_tree(
            task, self.tree, run.sample, env=run.env_name, expert=expert, parent=run.name, out=out, trusted=run.trusted
        )


def pick_size(run: RunLike, nodes: int, out: Path | None = None) -> Run:
    """Save the tree of one size on a run's frontier as a run of its own."""
    run = load_run(run)
    rounds = {point.nodes: point.round for point in run.frontier}
    if nodes not in rounds:
        raise InputError(f"The frontier has no tree of {nodes} nodes.", f"Choose from {', '.join(map(str, rounds))}.")
    debugger = Debugger(run)
    debugger.view(run.tree_of(rounds[nodes]))
    return debugger.save(out)
