"""Large inputs for the benchmarks."""

import gymnasium as gym
import numpy as np

import tuil_core


class Wide(gym.Env):
    """A hundred features, of which two matter."""

    observation_space, action_space = gym.spaces.Box(-np.inf, np.inf, (100,)), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.seen = 0, self.np_random.standard_normal(100, np.float32)
        return self.seen, {}

    def step(self, action):
        reward, self.steps = float(action == wide_expert(self.seen)), self.steps + 1
        self.seen = self.np_random.standard_normal(100, np.float32)
        return self.seen, reward, False, self.steps == 50, {}


def wide_expert(observation):
    return int(observation[17] + observation[60] > 0)


def big_tree(nodes):
    """A CartPole run whose tree has this many nodes, from a fit to noisy labels."""
    from sklearn.tree import DecisionTreeClassifier

    rng = np.random.default_rng(nodes)
    rows = rng.normal(size=(40_000, 4)) * [0.5, 0.5, 0.05, 0.5]
    labels = rows @ [0.02, 0.1, 1, 0.3] + rng.normal(0, 0.05, len(rows)) > 0
    model = DecisionTreeClassifier(max_leaf_nodes=(nodes + 1) // 2, random_state=0).fit(rows, labels.astype(int))
    return tuil_core.import_tree(model, rows, env="CartPole-v1", expert="qlearning")
