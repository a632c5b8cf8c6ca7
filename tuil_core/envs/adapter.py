"""A simulator over any Gymnasium environment, with one copy of it for each episode of a batch."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError, TuilError, WorkError, describe
from tuil_core.envs import experiments
from tuil_core.envs.experiments import Env
from tuil_core.envs.simulator import Batch, Simulator


@dataclass(slots=True)
class _Episode:
    """An episode in progress or saved. A saved one has a clone as `env`, or none if it is to be replayed."""

    env: Any
    seed: int
    actions: list[Any]
    features: Any = None


class Adapter(Simulator):
    batched = False
    width = 25
    steps_a_second = 0.1e6

    def __init__(self, make: Callable[[], Env], first: Env) -> None:
        super().__init__()
        self.make = make
        self._idle = [first]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": []}

    def _borrow(self) -> Env:
        return self._idle.pop() if self._idle else self.make()

    def _release(self, env: Env) -> None:
        if len(self._idle) < self.width:
            self._idle.append(env)

    def _ask(self, question: Callable[..., bool]) -> bool:
        env = self._borrow()
        try:
            return question(env, self.schema)
        finally:
            self._release(env)

    @cached_property
    def stochastic(self) -> bool:  # type: ignore[override]
        return self._ask(experiments.steps_are_random)

    @cached_property
    def clones(self) -> bool:
        """Whether states are restored from clones. Otherwise the seed and the actions are replayed."""
        if self._ask(experiments.clones_go_on_alike):
            return True
        if self._ask(experiments.replays_alike):
            return False
        raise InputError(
            f"A state of {self.name} cannot be restored: a copy of it behaves differently, and the same seed and "
            "actions do not repeat an episode.",
            "Draw its random numbers from self.np_random, or use --algo dagger.",
            "algo",
        )

    def check_restorable(self) -> None:
        _ = self.clones

    def start(self, seeds: Array) -> Batch:
        batch = _AdapterBatch(self, [_Episode(self._borrow(), seed, []) for seed in seeds.tolist()])
        batch.reset()
        return batch

    def restore(self, saved: Array, seeds: Array) -> Batch:
        episodes = [self._resume(episode) for episode in saved]
        for episode, seed in zip(episodes, seeds.tolist(), strict=True):
            episode.env.np_random = np.random.default_rng(seed)
        return _AdapterBatch(self, episodes, np.array([episode.features for episode in saved]))

    def _resume(self, saved: _Episode) -> _Episode:
        if saved.env is not None:
            return _Episode(copy.deepcopy(saved.env), saved.seed, list(saved.actions))
        episode = _Episode(self._borrow(), saved.seed, list(saved.actions))
        try:
            observation = episode.env.reset(seed=saved.seed)[0]
            for action in saved.actions:
                observation = episode.env.step(action)[0]
        except Exception as error:
            raise self.fault(episode, f"raised {describe(error)} while replaying") from error
        self.usage += len(saved.actions)
        if not np.array_equal(self.schema.encode([observation])[0], saved.features):
            raise self.fault(episode, "reached another state when its seed and actions were replayed")
        return episode

    def fault(self, episode: _Episode, what: str, back: int = 0) -> TuilError:
        step = len(episode.actions) - back
        when = f"at step {step}" if step >= 0 else "at the reset"
        return WorkError(f"The environment {self.name} {what} {when} of the episode with seed {episode.seed}.")


class _AdapterBatch(Batch):
    def __init__(self, adapter: Adapter, episodes: list[_Episode], features: Any = None) -> None:
        self.adapter, self.episodes = adapter, episodes
        self.features: Array = features

    def reset(self) -> None:
        observations = []
        for episode in self.episodes:
            try:
                observation, _ = episode.env.reset(seed=episode.seed)
            except Exception as error:
                raise self.adapter.fault(episode, f"raised {describe(error)}", back=1) from error
            observations.append(observation)
        self._encode(observations)

    def observe(self) -> Array:
        return self.features

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        observations, outcomes = [], []
        for episode, action in zip(self.episodes, experiments.for_env(actions, self.adapter.action_space), strict=True):
            try:
                observation, reward, terminated, truncated, _ = episode.env.step(action)
                reward = float(reward.item() if isinstance(reward, np.ndarray) else reward)
                outcomes.append((reward, bool(terminated), bool(truncated)))
            except Exception as error:
                raise self.adapter.fault(episode, f"raised {describe(error)}") from error
            if not math.isfinite(reward):
                raise self.adapter.fault(episode, f"returned the reward {reward}")
            episode.actions.append(action)
            observations.append(observation)
        self._encode(observations)
        rewards, ended, cut = np.array(outcomes).T
        return rewards, ended > 0, cut > 0

    def _encode(self, observations: list[Any]) -> None:
        schema = self.adapter.schema
        try:
            self.features = schema.encode(observations)
        except (ValueError, TypeError, LookupError) as error:
            what = f"returned an observation that does not fit its space ({error})"
            raise self.adapter.fault(self.episodes[0], what, back=1) from error
        if not np.isfinite(self.features).all():
            row, column = np.argwhere(~np.isfinite(self.features))[0]
            what = f"returned {schema.names[column]} = {self.features[row, column]}"
            raise self.adapter.fault(self.episodes[row], what, back=1)

    def keep(self, rows: Array) -> None:
        kept = set(rows.tolist())
        for row, episode in enumerate(self.episodes):
            if row not in kept:
                self.adapter._release(episode.env)
        self.episodes, self.features = [self.episodes[row] for row in rows], self.features[rows]

    def save(self, rows: Array) -> Array:
        saved = np.empty(len(rows), dtype=object)
        for index, row in enumerate(rows):
            episode = self.episodes[row]
            clone = copy.deepcopy(episode.env) if self.adapter.clones else None
            saved[index] = _Episode(clone, episode.seed, list(episode.actions), self.features[row])
        return saved
