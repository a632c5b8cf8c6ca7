"""Logs as a user's own loop writes them, on Gymnasium alone."""

from functools import cache
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
from helpers import simulator_of

from tuil_core import export_tree
from tuil_core.demos.load import load_recordings
from tuil_core.demos.request import Request

POLE = ["cart_position", "cart_velocity", "pole_angle", "pole_angular_velocity"]


def steady(state):
    return int(state[2] + 0.3 * state[3] + 0.02 * state[0] + 0.05 * state[1] > 0)


def transitions(env, policy, seeds, **arguments):
    """An array for each part of a transition."""
    env, rows = gym.make(env, **arguments), []
    for seed in seeds:
        state, step, done = env.reset(seed=seed)[0], 0, False
        while not done:
            after, reward, ended, cut, _ = env.step(action := policy(state))
            rows.append((seed, step, state, action, reward, after, done := ended or cut))
            state, step = after, step + 1
    names = "episode", "step", "obs", "action", "reward", "next_obs", "done"
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


@cache
def pole():
    """Six episodes of forty steps."""
    return transitions("CartPole-v1", steady, range(6), max_episode_steps=40)


def spread(rows, names=POLE):
    return dict(zip(names, rows.T, strict=True))


def read(source, env=None, **request):
    """The recordings in a file, or in columns that pandas saves as CSV."""
    if not isinstance(source, str | Path):
        pd.DataFrame(source).to_csv(source := "log.csv", index=False)
    return load_recordings(str(source), Request(env and simulator_of(env).schema, **request))


def assert_pole(found, tolerance=0):
    np.testing.assert_allclose(found.data.observations, pole()["obs"], atol=tolerance, rtol=0)
    assert found.data.labels.tolist() == pole()["action"].tolist()


def exported(source):
    """The names that a Python export defines."""
    exec(export_tree(source, "python"), module := {})
    return module
