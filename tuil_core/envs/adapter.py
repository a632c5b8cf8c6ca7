"""A simulator over any Gymnasium environment, with one copy of it for each episode of a batch."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tuil_core.base.arrays import FLOAT32_MAX, Array
from tuil_core.base.errors import InputError
from tuil_core.base.randomness import global_states_kept
from tuil_core.envs.instance import Instance
from tuil_core.envs.simulator import Batch, Simulator
from tuil_core.envs.trial import Trial


@dataclass(slots=True)
class _Episode:
    """An episode in progress or saved. A saved one has a clone as `instance`, or none if it is to be replayed."""

    instance: Any
    seed: int
    actions: list[Any]
    observation: Any = None


class Adapter(Simulator):
    """Given one instance and no way to make more, it is the reference: the user's own object, an episode at a time."""

    batched = False
    width = 25
    steps_a_second = 0.1e6
    trial: Trial
    instance: Instance  # the reference's one

    def __init__(self, instances: list[Instance], make: Callable[[], Instance] | None = None) -> None:
        super().__init__()
        self.make, self._idle = make, instances
        if make is None:
            self.width, self.in_processes = 1, False

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_idle": [], "instance": None}

    def borrow(self) -> Instance:
        return self._idle[0] if self.make is None else self._idle.pop() if self._idle else self.make()

    def release(self, instance: Instance) -> None:
        if self.make is not None and len(self._idle) < self.width:
            self._idle.append(instance)

    def keep_to_any_of(self, objects: Iterable[Any]) -> None:
        """If these objects hold one of the copies and not the reference, play only that copy from now on."""
        held = set(map(id, objects))
        copies = [instance for instance in self._idle if id(instance.env.unwrapped) in held]
        if copies and id(self.reference.instance.env.unwrapped) not in held:
            self.reference.instance = copies[-1]
            for adapter in (self, self.reference):
                adapter._idle, adapter.make, adapter.width, adapter.in_processes = copies[-1:], None, 1, False

    @global_states_kept()
    def _ask(self, question: Callable[[Instance], Any]) -> Any:
        answer = question(instance := self.borrow())
        self.release(instance)
        return answer

    @cached_property
    def drawn_in_steps(self) -> list[str]:
        return list(self._ask(self.trial.drawn_in_steps))

    @cached_property
    def stochastic(self) -> bool:  # type: ignore[override]
        return not self.repeats or bool(self.drawn_in_steps)

    @cached_property
    def clones(self) -> bool:
        """Whether states are restored from clones. Otherwise the seed and the actions are replayed."""
        return self.width > 1 and self._ask(lambda instance: self.trial.clones_go_on_alike(instance, self.schema))

    def check_restorable(self) -> None:
        if not self.repeats:
            message = f"A state of {self.name} cannot be restored: the same seed and actions do not repeat an episode."
            raise InputError(message, "Use --algo dagger, which needs no rollouts.", "algo")
        _ = self.clones, self.stochastic  # settled now, and not in the middle of an episode

    def works_here(self) -> bool:
        return bool(self._ask(lambda instance: self.trial.repeats_in(instance, self.schema, most=2)))

    def start(self, seeds: Array) -> Batch:
        episodes = [_Episode(self.borrow(), seed, []) for seed in seeds.tolist()]
        for episode in episodes:
            episode.observation = episode.instance.reset(episode.seed)
        return _AdapterBatch(self, episodes)

    def restore(self, saved: Array, seeds: Array) -> Batch:
        episodes = [self._resume(episode) for episode in saved]
        for episode, seed in zip(episodes, seeds.tolist(), strict=True):
            episode.instance.change_future(seed)
        return _AdapterBatch(self, episodes)

    def raw_of(self, saved: Array) -> list[Any]:
        return [copy.deepcopy(episode.observation) for episode in saved]

    def _resume(self, saved: _Episode) -> _Episode:
        if saved.instance is not None:
            return _Episode(copy.deepcopy(saved.instance), saved.seed, list(saved.actions), saved.observation)
        observation = (instance := self.borrow()).reset(saved.seed)
        for action in saved.actions:
            observation = instance.step(action)[0]
        self.usage += len(saved.actions)
        if not np.array_equal(*self.schema.encode([observation, saved.observation])):
            raise instance.fault("reached another state when its seed and actions were replayed")
        return _Episode(instance, saved.seed, list(saved.actions), observation)

    @cached_property
    def _bounds(self) -> Array:
        declared = [[feature.low, feature.high] for feature in self.schema.features]
        return np.array(declared).T.clip(-FLOAT32_MAX, FLOAT32_MAX).astype(np.float32)

    def encode(self, episodes: list[_Episode]) -> Array:
        """The features of their observations. Every one is checked against the declared bounds."""
        try:
            features = self.schema.encode([episode.observation for episode in episodes])
        except (ValueError, TypeError, LookupError) as error:
            what = f"returned an observation that does not fit its space ({error})"
            raise episodes[0].instance.fault(what, back=1) from error
        if not (inside := (self._bounds[0] <= features) & (features <= self._bounds[1])).all():
            for row, column in np.argwhere(~np.isfinite(features)):
                raise episodes[row].instance.fault(f"returned {self.schema.names[column]} = {features[row, column]}", 1)
            self.breaches += (broken := ~inside.all(axis=0))
            self._bounds[:, broken] = [[-FLOAT32_MAX], [FLOAT32_MAX]]
        return features


class _AdapterBatch(Batch):
    def __init__(self, adapter: Adapter, episodes: list[_Episode]) -> None:
        self.adapter, self.episodes, self.features = adapter, episodes, adapter.encode(episodes)

    def observe(self) -> Array:
        return self.features

    def raw(self) -> list[Any]:
        return [episode.observation for episode in self.episodes]

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        outcomes = []
        for episode, action in zip(self.episodes, actions.tolist(), strict=True):
            episode.observation, *outcome = episode.instance.step(action)
            episode.actions.append(action)
            outcomes.append(outcome)
        self.features = self.adapter.encode(self.episodes)
        rewards, ended, cut = np.array(outcomes).T
        return rewards, ended > 0, cut > 0

    def keep(self, rows: Array) -> None:
        kept = set(rows.tolist())
        for row, episode in enumerate(self.episodes):
            if row not in kept:
                self.adapter.release(episode.instance)
        self.episodes, self.features = [self.episodes[row] for row in rows], self.features[rows]

    def save(self, rows: Array) -> Array:
        saved = np.empty(len(rows), dtype=object)
        for index, row in enumerate(rows):
            episode = self.episodes[row]
            clone = copy.deepcopy(episode.instance) if self.adapter.clones else None
            saved[index] = _Episode(clone, episode.seed, list(episode.actions), copy.deepcopy(episode.observation))
        return saved
