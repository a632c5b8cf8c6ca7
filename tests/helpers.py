"""Trees, runs and reference loops that several tests use."""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

from tuil_core.analysis.saving import save_tree
from tuil_core.envs.load import load_simulator
from tuil_core.fitting.data import Dataset
from tuil_core.schema import Actions, Schema
from tuil_core.settings import Settings
from tuil_core.task import drain, open_task
from tuil_core.tree import Leaf, Test, Tree, float32
from tuil_core.workers import by

FIXTURES = Path(__file__).parent / "fixtures"
ROOT = Path(__file__).parent.parent
AGENTS, WORLDS = FIXTURES / "agents.py", FIXTURES / "worlds.py"
TUIL = [sys.executable, "-m", "tuil"]
AWKWARD = ('a<b & "c"', "class", "x pos", "x-pos", "obs[i]", "[/red]", "=1+1", "*/ \\", "é\n\x1b[2J", "observation")
QUICK = {"iterations": 2, "samples": 200, "validation_episodes": 6, "test_episodes": 6}
POLE = {"env": "CartPole-v1", "expert": f"{AGENTS}:balance", "max_steps": 100, **QUICK}


def simulator_of(env, **settings):
    return load_simulator(Settings.parse({"env": env, **settings}))


def on(feature, threshold):
    return Test.on(feature, float32(threshold))


def plain_schema(names=("x", "y", "z"), continuous=False):
    actions = (
        Actions(("u", "[b]v"), low=(-2, -2), high=(2, 2)) if continuous else Actions(("left", "=up", "if"), (-1, 0, 2))
    )
    return Schema.of_vector(names, actions)


def random_tree(schema, tests, seed, oblique=False):
    """Each leaf's region holds at least the point that it was split around."""
    rng, count = np.random.default_rng(seed), len(schema.features)

    def leaf():
        return Leaf.of(schema.actions.sample(1, rng)[0])

    tree = Tree(schema, (leaf(),))
    for _ in range(tests):
        point = rng.normal(size=count).astype(np.float32)
        features = rng.permutation(count)[: rng.integers(1, 4) if oblique else 1].tolist()
        terms = tuple((feature, float32(rng.normal()) if oblique else 1.0) for feature in features)
        test = Test(terms, float32(Test(terms, 0).total(point)))
        tree = tree.with_subtree(tree.path(point)[-1], (test, leaf(), leaf()))
    return tree


def parity_tree():
    """Depth 299: the numbers 0 to 299, labelled by parity."""
    nodes = [node for value in range(299) for node in (on(0, value + 0.5), Leaf(2 * (value % 2)))]
    return Tree(plain_schema(), (*nodes, Leaf(2)))


def edge_states(tree, count=300, seed=0):
    """Random states, and states at each threshold and at both of its neighbours."""
    rng = np.random.default_rng(seed)
    states = rng.normal(size=(count, len(tree.schema.features))).astype(np.float32)
    rows, leaves = [states], tree.apply(states)
    for place, test in tree.tests():
        near = states[(place <= leaves) & (leaves < tree.ends[place])][:3].copy()
        near = near if len(near) else states[:1].copy()
        feature, weight = test.terms[0]
        near[:, feature] = 0
        near[:, feature] = (test.threshold - test.total(near)) / weight
        for toward in (None, -np.inf, np.inf):
            rows.append(moved := near.copy())
            if toward:
                moved[:, feature] = np.nextafter(near[:, feature], np.float32(toward))
    return np.concatenate(rows)


def walk(tree, state):
    """The comparison rule in plain Python."""
    place = 0
    while isinstance(node := tree.nodes[place], Test):
        total = 0.0
        for feature, weight in node.terms:
            total += float(state[feature]) * weight
        place = tree.children(place)[total > node.threshold]
    return node.action


def gym_return(env, act, seed, limit=1_000):
    """One episode on Gymnasium alone."""
    observation, total = env.reset(seed=int(seed))[0], 0.0
    for _ in range(limit):
        action = act(observation)
        if isinstance(env.action_space, gym.spaces.Box):
            action = np.asarray(action, dtype=np.float32)
        observation, reward, terminated, truncated, _ = env.step(action)
        total += float(reward)
        if terminated or truncated:
            break
    return total


def planted(env, *nodes, **settings):
    """A saved run with exactly this tree."""
    task = drain(open_task(Settings.parse({"env": env, "test_episodes": 5, **settings})))
    tree = Tree(task.schema, nodes)
    data = Dataset.unweighted(*task.visit(by(tree.drive), 500)[:2])
    return save_tree(task, tree, data, env=env, expert=("", ""), parent=None, out=None)


BALANCER = (on(3, -0.31), Leaf(0), on(2, -0.016), Leaf(0), Leaf(1))
