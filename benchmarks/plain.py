"""The plain loop that public tools use: eight stock environments, one predict a step, and a refit each round."""

import copy

import gymnasium as gym
import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier


def episodes(env_id, policy, count, rng, visit=None):
    envs = [gym.make(env_id) for _ in range(8)]
    for env in envs:
        env.np_random = rng
    for first in range(0, count, 8):
        live = [(env, env.reset()[0]) for env in envs[: count - first]]
        while live:
            actions, going = policy(np.array([seen for _, seen in live])), []
            for (env, seen), action in zip(live, actions, strict=True):
                if visit:
                    visit(env, seen, action)
                after, _, ended, cut, _ = env.step(int(action))
                if not (ended or cut):
                    going.append((env, after))
            live = going


def returns_to_go(env, expert):
    forks = [copy.deepcopy(env) for _ in range(env.action_space.n)]
    totals, live, actions = np.zeros(len(forks)), range(len(forks)), range(len(forks))
    while live:
        steps = [(index, *forks[index].step(int(action))) for index, action in zip(live, actions, strict=True)]
        for index, _, reward, *_ in steps:
            totals[index] += reward
        going = {index: seen for index, seen, _, ended, cut, _ in steps if not (ended or cut)}
        live, actions = list(going), expert(np.array(list(going.values()))) if going else ()
    return totals


def train(env, algo, q, iterations, samples, max_nodes, validation_episodes, seed):
    """`q` maps a batch of observations to action values."""
    rng, states, taken, rolled = np.random.default_rng(seed), [], [], []
    discriminator = MLPClassifier((32, 32), batch_size=1_000, random_state=seed)

    def expert(observations):
        return q(observations).argmax(axis=1)

    def visit(simulator, seen, action):
        if algo != "aggrevate" or rng.random() < 0.1:
            states.append(seen)
            taken.append(action)
            if algo == "aggrevate":
                rolled.append(returns_to_go(simulator, expert))

    policy = expert
    for number in [iterations] if algo == "bc" else range(1, iterations + 1):
        while len(states) < number * samples:
            episodes(env, policy, 1 if algo == "aggrevate" else 8, rng, visit)
        del states[number * samples :], taken[number * samples :], rolled[number * samples :]
        rows = np.array(states)
        values = np.array(rolled) if algo == "aggrevate" else q(rows)
        labels, weights = values.argmax(axis=1), None if algo in ("bc", "dagger") else np.ptp(values, axis=1) + 1e-9
        if algo == "gail":
            pairs = np.column_stack([np.tile(rows[-5_000:], (2, 1)), [*taken[-5_000:], *labels[-5_000:]]])
            discriminator.partial_fit(pairs, np.repeat([0, 1], len(pairs) // 2), classes=[0, 1])
            weights *= discriminator.predict_proba(np.column_stack([rows, labels]))[:, 1]
        policy = DecisionTreeClassifier(max_leaf_nodes=(max_nodes + 1) // 2).fit(rows, labels, weights).predict
        episodes(env, policy, validation_episodes, rng)
