"""Collects the states that a policy reaches."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tuil_core.algorithms.common.validation import Validator
from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.policy import Mixture, Policy
from tuil_core.base.seeds import training_seeds
from tuil_core.envs.pool import Pool
from tuil_core.envs.rollout import Episodes, Trace
from tuil_core.experts.expert import Expert
from tuil_core.tree import Tree

FEWEST_EPISODES = 32  # that one round's states are drawn from
_MOST_CHEAP = 3_000  # episodes
BRIEF = 20  # steps, below which even a slow simulator affords thousands of episodes


class RollIn(NamedTuple):
    """The policy that leads to the states. `tree` is given where it acts alone in validation episodes."""

    policy: Policy
    tree: Tree | None = None

    @classmethod
    def of(cls, tree: Tree, other: Policy, share: float = 0.0) -> Self:
        """The tree, but another policy for a share of the steps."""
        return cls(Mixture(tree, other, share) if share else tree, tree)


@dataclass
class Sampler:
    pool: Pool
    expert: Expert | None
    rng: np.random.Generator
    validator: Validator
    episode_length: float  # the mean of the latest episodes

    @property
    def episodes_are_cheap(self) -> bool:
        return self.pool.simulator.batched or self.episode_length < BRIEF

    def cheap_episodes(self, steps: int) -> int:
        """How many episodes take about this many steps, or none where episodes are dear."""
        return min(int(steps / self.episode_length), _MOST_CHEAP) * self.episodes_are_cheap

    def steps(self, roll_in: RollIn, count: int, fewest: int = FEWEST_EPISODES) -> Trace:
        """`count` steps from many training episodes. The roll-in's tree is validated in the same batch."""
        played: list[Episodes] = []
        while (missing := count - sum(len(part.steps) for part in played)) > 0:
            episodes = max(0 if played else fewest, math.ceil(1.2 * missing / self.episode_length), 1)
            seeds = np.concatenate([training_seeds(self.rng, episodes), self.validator.unplayed(roll_in.tree)])
            played.append(self.pool.play(roll_in.policy, seeds, record=episodes))
            self.episode_length = played[-1].lengths[:episodes].mean()
            self.validator.remember(roll_in.tree, played[-1].returns)
        steps = Episodes.join(played).steps
        return steps.take(np.sort(self.rng.choice(len(steps), count, replace=False, shuffle=False)))

    def labelled(self, roll_in: RollIn, count: int, fewest: int = FEWEST_EPISODES) -> tuple[Array, Array, Array | None]:
        """`count` states, with the expert's action and values for each."""
        assert self.expert is not None
        steps = self.steps(roll_in, count, fewest)
        return steps.observations, *self.expert.label(steps)

    def behaviour(self, policy: Policy, count: int) -> Dataset:
        """`count` states, labelled with the policy's own actions."""
        steps = self.steps(RollIn(policy), count)
        return Dataset.unweighted(steps.observations, steps.actions)
