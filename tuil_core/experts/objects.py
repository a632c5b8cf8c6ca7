"""Experts that are Python objects."""

from typing import Any

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.envs.simulator import Simulator
from tuil_core.envs.spaces import raw_observations
from tuil_core.experts.expert import Expert


class Function(Expert):
    """One raw observation in, one action out."""

    def __init__(self, name: str, policy: Any, simulator: Simulator) -> None:
        self.name, self.policy, self.actions = name, policy, simulator.schema.actions
        self.schema, self.space = simulator.schema, simulator.observation_space

    def answer(self, observations: Array) -> tuple[Array, None]:
        return np.array([self.policy(raw) for raw in raw_observations(self.space, self.schema, observations)]), None


class Predictor(Function):
    """An object with Stable-Baselines3's `predict`. A model's own VecNormalize is applied."""

    def answer(self, observations: Array) -> tuple[Array, None]:
        rows = raw_observations(self.space, self.schema, observations)
        is_dict = isinstance(rows[0], dict)
        batch = {key: np.array([row[key] for row in rows]) for key in rows[0]} if is_dict else np.array(rows)
        if normaliser := getattr(self.policy, "get_vec_normalize_env", lambda: None)():
            batch = normaliser.normalize_obs(batch)
        return np.asarray(self.policy.predict(batch, deterministic=True)[0]), None
