"""What the agent's action depends on, and whether its return needs that."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import TuilError
from tuil_core.base.policy import Policy, Step
from tuil_core.experts.expert import Expert
from tuil_core.explanation.auditing.records import NOTICEABLE, Effect, Reliance, Role
from tuil_core.explanation.auditing.survey import Survey
from tuil_core.explanation.dependence import dependence, tree_dependence
from tuil_core.explanation.playing import ask
from tuil_core.tree import Tree

_QUERIES, _STATES, _MOST_HIDDEN = 40_000, (100, 4_000), 12


def reliances(tree: Tree, states: Array, agents: Survey | None = None, expert: Expert | None = None) -> list[Reliance]:
    """For each feature, in the order of the agent's dependence on it. `states` are the agent's own."""
    names = tree.schema.names
    states = np.random.default_rng(0).permutation(states)[: np.clip(_QUERIES // len(names), *_STATES)]
    trees = tree_dependence(tree, states)
    if agents is None or expert is None:
        return [Reliance(names[index], None, float(trees[index])) for index in np.argsort(-trees, kind="stable")]
    shares, outside, found = _agent_dependence(expert, states), _beyond_control(agents), list[Reliance]()
    for rank, index in enumerate(np.argsort(-(trees if shares is None else shares), kind="stable").tolist()):
        share, effect = None if shares is None else float(shares[index]), None
        if share != 0 and (rank < _MOST_HIDDEN or (outside[index] and (share or 0) > NOTICEABLE)):
            median = np.quantile(states[:, index], 0.5, method="lower")
            with suppress(TuilError):  # the agent may refuse a state that it never meets
                effect = agents.effect(_Blinded(expert, index, median), {})
        role = _role(share, effect, bool(outside[index]), agents.material)
        found.append(Reliance(names[index], share, float(trees[index]), effect, role))
    return found


def _role(share: float | None, effect: Effect | None, outside: bool, material: float) -> Role | None:
    if effect is None:
        return "unused" if share == 0 else None
    if effect.improves:
        return "harmful"
    if effect.mean - 2 * effect.error > -2 * material:
        return "irrelevant" if outside and (share or 0) > NOTICEABLE and not effect.real else "not needed"
    return "needed" if effect.mean + 2 * effect.error < 0 else "unclear"


def _agent_dependence(expert: Expert, states: Array) -> Array | None:
    with suppress(TuilError):
        return dependence(lambda rows: ask(expert, rows)[0], expert.actions, states, range(states.shape[1]))
    return None


def _beyond_control(agents: Survey) -> Array:
    """Which features run the same course under random actions as under the agent's, as noise or a clock does."""
    own, random = agents.part(0).episodes, agents.by_chance.episodes
    shared = np.zeros_like(own.lengths)
    shared[: len(random.lengths)] = np.minimum(random.lengths, own.lengths[: len(random.lengths)])
    first, second = (
        steps.take(steps.step < shared[steps.episode]).by_episode().observations for steps in (own.steps, random.steps)
    )
    return np.asarray((first == second).all(axis=0) & (shared.max() > 1))


@dataclass
class _Blinded(Policy):
    """The expert, with one feature of its input held at a value."""

    expert: Expert
    feature: int
    value: float

    def __post_init__(self) -> None:
        self.in_order = self.expert.in_order

    def start(self, seeds: Array) -> None:
        self.expert.start(seeds)

    def choose(self, step: Step) -> Array:
        seen = step.observations.copy()
        seen[:, self.feature] = self.value
        return self.expert.advise(step._replace(observations=seen, raw=None))
