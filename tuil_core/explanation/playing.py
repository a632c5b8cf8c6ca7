"""Plays the episodes that are stepped through, and branches from them."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import TuilError, WorkError
from tuil_core.base.policy import Policy, Step
from tuil_core.base.randomness import global_states_kept
from tuil_core.envs.rollout import Episodes, run_batch
from tuil_core.envs.simulator import Simulator
from tuil_core.experts.expert import Answers, Expert
from tuil_core.runs import Episode
from tuil_core.tree import Action, Leaf, Tree

RANKS = ("median", "worst", "best")
AGENTS_OWN = "the agent's own"  # the title of an episode that the expert plays


def ranked_seeds(seeds: Array, returns: Array) -> Array:
    """The seeds of the episodes that `RANKS` names."""
    return np.asarray(seeds[np.argsort(returns, kind="stable")[[len(seeds) // 2, 0, -1]]])


def episode_of(played: Episodes, index: int, title: str, seed: int, expert: Expert | None) -> Episode:
    steps = played.steps.take(played.steps.episode == index)
    episode = Episode(title, int(seed), steps.observations, steps.actions, steps.rewards)
    if expert is None or (expert.in_order and steps.advice is None):
        return episode
    actions, values = expert.label(steps)
    return replace(
        episode, expert_actions=actions, expert_values=None if values is None else expert.true_values(values)
    )


@global_states_kept()
def ask(expert: Expert, states: Array) -> Answers:
    """About states of one's choice, which it may refuse with a TuilError. A random expert always has the same luck."""
    if expert.in_order:
        raise WorkError(f"The expert {expert.name} needs more than its observation.")
    expert.start(np.zeros(1, dtype=np.int64))
    return expert.consult(states)


def advice_in(state: Array, expert: Expert | None) -> tuple[Action | None, Array | None]:
    """The expert's action and values in one state, if it can say."""
    with suppress(TuilError):
        if expert:
            actions, values = ask(expert, state[None])
            return Leaf.of(actions[0]).action, None if values is None else expert.true_values(values)[0]
    return None, None


@dataclass(frozen=True)
class Branch:
    """An episode as it is shown. It last started afresh at the step `origin`: from its seed, or from `coordinates`."""

    episode: Episode
    origin: int = 0
    coordinates: Array | None = None
    original: "Branch | None" = None  # the episode that it branched from


@global_states_kept()
def play_on(
    simulator: Simulator,
    expert: Expert | None,
    branch: Branch,
    step: int,
    action: Action | None,
    tree: Tree,
    title: str,
) -> Branch:
    """Repeat an episode's actions from its origin up to a step, take `action` if given, and let the tree go on."""
    seeds, actions = np.array([branch.episode.seed or 0]), tree.schema.actions
    forced = None if action is None else actions.batch([actions.legal(action)])
    batch = simulator.start(seeds) if branch.coordinates is None else simulator.place(branch.coordinates[None], seeds)
    played = run_batch(simulator, batch, _Replay(branch, step, forced, tree), simulator.horizon - branch.origin, 1)
    return replace(branch, episode=episode_of(played, 0, title, seeds[0], expert).after(branch.episode, branch.origin))


@dataclass
class _Replay(Policy):
    branch: Branch
    until: int
    forced: Array | None
    tree: Tree

    def choose(self, step: Step) -> Array:
        old, now = self.branch.episode, self.branch.origin + step.number
        repeating = now <= self.until and (step.number or self.branch.coordinates is None)
        if repeating and not np.allclose(step.observations[0], old.observations[now], 1e-3, 1e-3):
            raise WorkError("The environment did not repeat this episode from its seed, so it cannot branch.")
        if now < self.until:
            return old.actions[now : now + 1]
        return self.forced if now == self.until and self.forced is not None else self.tree.choose(step)
