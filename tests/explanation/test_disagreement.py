"""Only the disagreements that lose return count as costly."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import ENVS, on, posed

from tuil_core.explanation.disagreement import costly_share
from tuil_core.tree import Leaf, Tree


class Toll(gym.Env):
    """Action 1 pays a toll where the reading is above 0.7. Below 0.4 it only changes the luck."""

    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.reading = 0, self.np_random.random(1, np.float32)
        return self.reading, {}

    def step(self, action):
        luck = self.np_random.normal(size=2)[action] * (self.reading[0] < 0.4)
        reward = luck - action * (self.reading[0] > 0.7)
        self.steps, self.reading = self.steps + 1, self.np_random.random(1, np.float32)
        return self.reading, float(reward), False, self.steps == 4, {}


class Counting:
    """It never takes action 1, provided that it has seen every step."""

    def reset(self):
        self.seen = 0

    def __call__(self, observation):
        self.seen += 1
        return int(self.seen > 4)


def share(env, expert, *nodes, **options):
    problem = posed(env=env, expert=expert, algo="dagger", test_episodes=5, jobs=1)
    before = int(problem.simulator.usage)
    found = costly_share(problem.sampler.pool, problem.expert, Tree(problem.simulator.schema, nodes), 0, **options)
    return found, int(problem.simulator.usage) - before


@pytest.mark.parametrize("expert", [lambda observation: 0, Counting()], ids=["plain", "memory"])
def test_luck_and_ties_are_not_costs(expert):
    assert share(Toll, expert, Leaf(1))[0] == pytest.approx(0.3, abs=0.08)
    assert share(Toll, expert, on(0, 0.7), Leaf(1), Leaf(0))[0] < 0.06


def test_effort_bounds_the_steps():
    found, steps = share(Toll, lambda observation: 0, Leaf(1), effort=0.02)
    assert found > 0 and steps <= 1_200


def test_it_is_unknown_where_episodes_do_not_repeat():
    assert share(f"{ENVS}:Unrepeatable", lambda observation: 5, Leaf(7))[0] is None
