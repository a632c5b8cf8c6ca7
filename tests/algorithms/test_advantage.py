"""Learning from the better behaviour in a log."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from helpers import gym_return
from logbook import exported, steady, transitions

from tuil_core import InputError, train
from tuil_core.algorithms.advantage import _discounted

POLICIES = {
    "CartPole-v1": (steady, lambda state: int(state[2] > 0)),
    "MountainCar-v0": (lambda state: 2 * int(state[1] >= 0), lambda state: 2 * int(state[0] < -0.5)),
}


def earned(env, **settings):
    act = exported(train(**settings))["act"]
    return np.mean([gym_return(gym.make(env), act, seed) for seed in range(1_000, 1_020)])


@pytest.mark.parametrize("env", POLICIES)
def test_the_return_objective_recovers_the_experts_third(env):
    (expert, poor), rng, count = POLICIES[env], np.random.default_rng(0), gym.make(env).action_space.n
    policies = poor, expert, lambda _: rng.integers(count)
    parts = [transitions(env, policy, range(15 * n, 15 * n + 15)) for n, policy in enumerate(policies)]
    mixed = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    plain, best = earned(env, demos=mixed), earned(env, demos=parts[1])
    assert best > plain + 30
    assert earned(env, demos=mixed, objective="return") >= plain + 0.9 * (best - plain)
    assert "--objective return learns from the better ones" in train(demos=mixed).notes[-1]
    assert "--objective" not in " ".join(train(demos=parts[1]).notes)


def test_separate_decisions_are_weighed_one_by_one():
    rng = np.random.default_rng(0)
    x, action = rng.random(2_000), 1 * (rng.random(2_000) < 0.2)
    table = pd.DataFrame({"x": x, "action": action, "reward": action * (x - 0.5) + 5 * x})
    states = [[0.1], [0.3], [0.7], [0.9]]
    assert train(demos=table, max_nodes=3).tree.predict(states).tolist() == [0, 0, 0, 0]
    assert train(demos=table, max_nodes=3, objective="return").tree.predict(states).tolist() == [0, 0, 1, 1]


def test_a_log_of_one_fixed_policy_is_copied_as_it_is():
    log = transitions("MountainCar-v0", POLICIES["MountainCar-v0"][0], range(20))
    assert train(demos=log, objective="return").tree == train(demos=log).tree


def test_the_return_objective_needs_rewards_in_order():
    log = transitions("CartPole-v1", steady, range(3), max_episode_steps=50)
    with pytest.raises(InputError, match="has no column called reward"):
        train(demos=(log["obs"], log["action"]), objective="return")
    rows = np.random.default_rng(0).permutation(150)
    with pytest.raises(InputError, match="do not follow each other"):
        train(demos={name: log[name][rows] for name in ("obs", "action", "reward", "next_obs")}, objective="return")


def test_discounted_sums_stop_at_the_ends_of_episodes():
    rng = np.random.default_rng(0)
    rewards, going = rng.normal(size=300), np.append(rng.random(299) < 0.97, False)
    expected = [0.0]
    for reward, goes_on in zip(rewards[::-1], going[::-1], strict=True):
        expected.append(reward + 0.9 * goes_on * expected[-1])
    assert _discounted(rewards, going, 0.9) == pytest.approx(expected[:0:-1])
