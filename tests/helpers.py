"""Trees, runs and reference loops that several tests use."""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

from tuil_core.base.actions import ContinuousActions, DiscreteActions
from tuil_core.base.policy import Policy
from tuil_core.base.progress import drain
from tuil_core.base.schema import Schema
from tuil_core.base.settings import Settings
from tuil_core.tree import Leaf, Test, Tree, float32
from tuil_core.workflows import inputs
from tuil_core.workflows.assembly import save_tree
from tuil_core.workflows.configure import resolve
from tuil_core.workflows.inputs import load_inputs, pose_problem

FIXTURES = Path(__file__).parent / "fixtures"
ROOT = Path(__file__).parent.parent
AGENTS, ENVS = FIXTURES / "agents.py", FIXTURES / "environments.py"
TUIL = [sys.executable, "-m", "tuil"]
AWKWARD = ('a<b & "c"', "class", "x pos", "x-pos", "obs[i]", "[/red]", "=1+1", "*/ \\", "é\n\x1b[2J", "observation")
QUICK = {"iterations": 2, "samples": 200, "validation_episodes": 6, "test_episodes": 6}
POLE = {"env": "CartPole-v1", "expert": f"{AGENTS}:balance", "max_steps": 100, **QUICK}


def simulator_of(env, **settings):
    return inputs.simulator_of(Settings.parse({"env": env, **settings}))


def posed(**settings):
    return pose_problem(drain(load_inputs(resolve(Settings.parse(settings)))))


class Script(Policy):
    """The same actions in every episode."""

    def __init__(self, actions):
        self.actions = np.asarray(actions)

    def choose(self, step):
        return self.actions[[step.number] * len(step.episodes)]


def on(feature, threshold):
    return Test.on(feature, float32(threshold))


def plain_schema(names=("x", "y", "z"), continuous=False):
    actions = (
        ContinuousActions(("u", "[b]v"), low=(-2, -2), high=(2, 2))
        if continuous
        else DiscreteActions(("left", "=up", "if"), (-1, 0, 2))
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
    for index, test in tree.tests():
        near = states[(index <= leaves) & (leaves < tree.ends[index])][:3].copy()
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
    index = 0
    while isinstance(node := tree.nodes[index], Test):
        total = 0.0
        for feature, weight in node.terms:
            total += float(state[feature]) * weight
        index = tree.children(index)[total > node.threshold]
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
    loaded = drain(load_inputs(Settings.parse({"env": env, "test_episodes": 5, **settings})))
    tree, problem = Tree(loaded.schema, nodes), pose_problem(loaded)
    return save_tree(loaded, problem, tree, problem.sampler.behaviour(tree, 500))


BALANCER = (on(3, -0.31), Leaf(0), on(2, -0.016), Leaf(0), Leaf(1))
