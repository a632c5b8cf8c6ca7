"""The labelled states that a faithful tree is fitted to: the expert's own, and those of the trees so far."""

from dataclasses import replace

from tuil_core.algorithms.auto.imitation import costed
from tuil_core.algorithms.common import Problem, RollIn
from tuil_core.algorithms.common.sampling import FEWEST_EPISODES
from tuil_core.base.dataset import Dataset
from tuil_core.tree import Tree

_EXPERT_ROUNDS = 4  # the expert's own states are as many as this many rounds add
_FADING = 0.85  # the weight of a round's states, beside the next round's
_ROUND_STEPS, _MOST_EPISODES = 40_000, 500  # that a round's states are drawn from, where episodes are cheap
_SQUARED_ERROR = 30  # makes a continuous action's loss about as large as its share of disagreements


class States:
    def __init__(self, problem: Problem, samples: int) -> None:
        self.problem, self.samples, self.actions = problem, samples, problem.family.schema.actions
        self.experts = self._collect(RollIn(problem.expert), _EXPERT_ROUNDS * samples, FEWEST_EPISODES)
        self.own: list[Dataset] = []  # the newest first

    @property
    def cheap_episodes(self) -> int:
        """How many episodes cost hardly more than a few. Rare failures show only in many."""
        return min(_MOST_EPISODES, self.problem.sampler.cheap_episodes(_ROUND_STEPS))

    def add(self, tree: Tree) -> None:
        self.own.insert(0, self._collect(RollIn(tree), self.samples, max(self.cheap_episodes, FEWEST_EPISODES)))

    def all(self) -> Dataset:
        return Dataset.join([self.experts, *self.own])

    def mixed(self, rows: int) -> Dataset:
        """The expert's states count as much as the newest round's. A tree's loss on them is about its disagreement."""
        shares = [1.0, *(_FADING**age for age in range(len(self.own)))]
        parts = zip([self.experts, *self.own], shares, strict=True)
        data = Dataset.join([part.thinned(round(rows * share / sum(shares))) for part, share in parts])
        scale = (_SQUARED_ERROR / self.actions.width if self.actions.continuous else 1) / len(data)
        return replace(data, weights=data.weights * scale, costs=None if data.costs is None else data.costs * scale)

    def _collect(self, roll_in: RollIn, count: int, episodes: int) -> Dataset:
        return costed(self.problem, roll_in, count, mistake=1.0, episodes=episodes).with_costs(self.actions)
