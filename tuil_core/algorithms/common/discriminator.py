"""GAIL's discriminator, which tells the expert's state-action pairs from a tree's.

It is linear in random Fourier features of a pair, so the best one against each tree has a closed form. Its margin is
then the maximum mean discrepancy between the two occupancy measures (Kim and Park, 2018).
"""

import math

import numpy as np

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array, scales
from tuil_core.base.dataset import Dataset

_FEATURES, _MOST_PAIRS = 128, 2_500  # random features, and the pairs behind one mean of them


class Discriminator:
    def __init__(self, shown: Dataset, generated: Dataset, actions: ActionSpace, rng: np.random.Generator) -> None:
        self.actions = actions
        self.spread = scales(np.vstack([side.thinned(_MOST_PAIRS).observations for side in (shown, generated)]))
        shape = len(self.spread) + len(actions.names), _FEATURES
        self.frequencies = rng.normal(0, len(self.spread) ** -0.5, shape).astype(np.float32)
        self.phases = rng.uniform(0, 2 * np.pi, _FEATURES).astype(np.float32)
        self.expert = self.mean_features(shown)

    def mean_features(self, pairs: Dataset) -> Array:
        """The last feature is constant. It counts steps, so that outliving the expert shows as dying early does."""
        actions, pairs = self.actions, pairs.thinned(_MOST_PAIRS)
        taken = pairs.labels / actions.span if actions.continuous else pairs.labels[:, None] == actions.choices
        inputs = np.hstack([pairs.observations / self.spread, taken], dtype=np.float32)
        return np.append(np.cos(inputs @ self.frequencies + self.phases).mean(axis=0) * math.sqrt(2 / _FEATURES), 1)

    def margin(self, pairs: Dataset, episodes: int, length: float | None) -> float:
        """How far a tree's features lie from the expert's: over an episode if the expert's `length` is known."""
        return math.dist(self.mean_features(pairs) * (len(pairs) / episodes / length if length else 1), self.expert)

    def are_endings(self, stops: Dataset, endings: Dataset) -> bool:
        """Whether the pairs at which recordings stop are more like those that end episodes than like the rest."""
        features = self.mean_features(stops)
        return math.dist(features, self.mean_features(endings)) < math.dist(features, self.expert)
