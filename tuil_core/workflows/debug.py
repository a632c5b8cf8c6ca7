"""The debugger: stepping through a saved run, with its environment for new episodes, and a history of edits."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.algorithms.common.validation import Validator
from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.errors import InputError, TuilError, suggest
from tuil_core.base.seeds import Seeds, check_seed, validation_seeds
from tuil_core.envs.horizon import play_whole
from tuil_core.envs.pool import Pool
from tuil_core.explanation import editing
from tuil_core.explanation.frames import frames
from tuil_core.explanation.playing import AGENTS_OWN, RANKS, Branch, advice_in, episode_of, play_on, ranked_seeds
from tuil_core.explanation.stepping import Stepping
from tuil_core.runs import Episode, Run, RunLike, load_run
from tuil_core.tree import Action, Leaf, Tree
from tuil_core.workflows.assembly import save_tree
from tuil_core.workflows.inputs import Inputs, pose_problem
from tuil_core.workflows.reopen import check_trust, no_environment, reopen, reopen_expert

_RANKED_AMONG = 100


class Debugger(Stepping):
    """Saved episodes need nothing but the run. The environment and the expert load when first needed."""

    def __init__(self, run: RunLike, *, trust: bool = False, env: Any = None) -> None:
        self.run, self._env = load_run(run, trust=trust), env
        super().__init__(self.run.tree, self.run.space, self.run.sample)
        self.edits: list[Tree] = []  # the trees that undo returns to
        self.expert_problem = ""
        if self.run.episodes:
            self._show(Branch(self.run.episodes[0]))
        elif self.run.settings.env is not None:
            self.load_rank(RANKS[0])
        else:  # a table's run that was stopped before its rows were saved
            rows = self.sample.observations
            self._show(Branch(Episode("training rows", None, rows, self.tree.act(rows), None, self.sample.labels)))

    @cached_property
    def inputs(self) -> Inputs:
        run, pool, expert = self.run, None, None
        settings = run.settings if self._env is None else replace(run.settings, env=self._env)
        if settings.env is not None:
            simulator = reopen(run, self._env)
            try:
                expert = reopen_expert(run, simulator) if settings.expert else None
            except TuilError as error:
                self.expert_problem = str(error)
            pool = Pool(simulator, expert, jobs=1)
        return Inputs(settings, self.schema, run.env_name, pool, expert, (run.expert_name, run.expert_digest))

    @cached_property
    def validator(self) -> Validator:
        settings = self.run.settings
        return Validator(self.inputs.pool, Seeds(settings.seed, settings.validation_episodes, 0), self.sample)

    @property
    def _pool(self) -> Pool:
        if self.inputs.pool is None:
            raise no_environment(self.run)
        return self.inputs.pool

    def advice(self) -> tuple[Action | None, Array | None]:
        if self.supposed is None:
            return super().advice()
        return advice_in(self.supposed, self.inputs.expert if "inputs" in vars(self) else None)

    def load_seed(self, seed: int, title: str = "chosen") -> None:
        played = play_whole(self._pool, self.tree, np.array([check_seed(seed)]), record=1)
        self._show(Branch(episode_of(played, 0, title, seed, self.inputs.expert)))

    def load_agent(self, seed: int) -> None:
        """The agent's own episode, with what the tree would do at each step."""
        pool, expert = self._pool, self.inputs.expert
        if expert is None:
            reason, self.expert_problem = self.expert_problem, ""
            raise InputError(f"The run {self.run.name} has no agent to play.", reason)
        played = play_whole(pool, expert, np.array([check_seed(seed)]), record=1)
        episode = episode_of(played, 0, AGENTS_OWN, seed, expert)
        self._show(Branch(replace(episode, expert_actions=episode.actions)))

    def load_rank(self, rank: str) -> None:
        """The median, worst or best of a hundred validation episodes."""
        if rank not in RANKS:
            raise InputError(f"There is no episode {rank!r}.", suggest(rank, RANKS))
        stored = {episode.title: episode for episode in self.run.episodes}
        if rank in stored and self.tree == self.run.tree and self.run.settings.validation_episodes == _RANKED_AMONG:
            return self._show(Branch(stored[rank]))
        seeds = validation_seeds(self.run.settings.seed, _RANKED_AMONG)
        ranked = ranked_seeds(seeds, self._pool.play(self.tree, seeds).returns)
        return self.load_seed(int(ranked[RANKS.index(rank)]), rank)

    def load_start(self, coordinates: Array) -> None:
        """An episode from a start of one's choice, as values of `schema.coordinates`."""
        self._show(self._played(Branch(self.episode, 0, np.asarray(coordinates)), 0, None, self.tree, "chosen start"))

    def play_on(self, action: Action | None = None) -> None:
        """Branch here: from the supposed state if there is one, with this action first if one is given."""
        start = self.take
        if self.supposed is not None:
            start = Branch(self.episode, self.step, self.schema.to_coordinates(self.supposed[None])[0])
        branch = self._played(start, self.step, action, self.tree, "what if")
        self._show(replace(branch, original=self.take.original or self.take), self.step)

    def drop_branch(self) -> None:
        self._show(self.take.original or self.take, self.step)

    def _played(self, branch: Branch, step: int, action: Action | None, tree: Tree, title: str) -> Branch:
        return play_on(self._pool.simulator, self.inputs.expert, branch, step, action, tree, title)

    def view(self, tree: Tree) -> None:
        """Let another tree play this episode from its start."""
        branch = self.take.original or self.take
        if self.playable:
            same = tree == self.run.tree and branch.episode.title != AGENTS_OWN
            branch = self._played(branch, 0, None, tree, branch.episode.title if same else "same start")
        else:
            branch = Branch(replace(branch.episode, actions=tree.act(branch.episode.observations)))
        self._use(tree)
        self._show(branch, self.step)

    def edit(self, tree: Tree) -> None:
        before = self.tree
        self.view(tree)
        self.edits.append(before)

    def undo(self) -> bool:
        if undone := bool(self.edits):
            self.view(self.edits[-1])
            self.edits.pop()
        return undone

    def set_threshold(self, node: int, threshold: float) -> None:
        self.edit(editing.with_threshold(self.tree, node, threshold))

    def nudge(self, node: int, direction: int) -> None:
        self.edit(editing.nudged(self.tree, node, direction, self.space.scale))

    def set_action(self, node: int, action: Action) -> None:
        """Make a node a leaf with this action."""
        self.edit(self.tree.with_node(node, Leaf(self.schema.actions.legal(action))))

    def prune(self, node: int) -> None:
        self.edit(editing.pruned(self.insight.stats, node))

    def merit(self, tree: Tree) -> float:
        """The mean return on validation episodes. Without an environment, the accuracy on the training rows."""
        return float(self.validator.returns(tree).mean()) if self.playable else self.validator.agreement(tree) or 0.0

    def save(self, out: Path | None = None) -> Run:
        """The shown tree as a new run, with this one as its parent."""
        labels = None if self.playable else self.episode.expert_actions
        problem = pose_problem(
            self.inputs, None if labels is None else Dataset.unweighted(self.episode.observations, labels)
        )
        return save_tree(self.inputs, problem, self.tree, self.sample, out, self.run)

    def frames(self, episode: Episode) -> list[str | Array]:
        """The environment's own rendering of each step, if it has one and may be loaded."""
        settings = self.run.settings
        with suppress(Exception):  # a picture is a nicety, and drawing fails in many ways without a display
            check_trust(self.run, replace(settings, expert=None))
            return frames(settings.env, settings.env_args or {}, settings.max_steps, self.schema, episode)
        return []


def pick_size(run: RunLike, nodes: int, out: Path | None = None) -> Run:
    """Save the tree of one size on a run's frontier as a run of its own."""
    run = load_run(run)
    rounds = {point.nodes: point.round for point in run.frontier}
    if nodes not in rounds:
        raise InputError(f"The frontier has no tree of {nodes} nodes.", f"Choose from {', '.join(map(str, rounds))}.")
    debugger = Debugger(run)
    debugger.view(run.tree_of(rounds[nodes]))
    return debugger.save(out)
