"""Short experiments that compare each faster way of playing an environment with its plain loop."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError, WorkError
from tuil_core.base.randomness import global_generators, positions, set_state, state_of
from tuil_core.base.reach import contents_digest
from tuil_core.base.schema import Schema
from tuil_core.envs.instance import Env, Instance, PlainEpisode, layers
from tuil_core.envs.simulator import Simulator

Sharing = Literal["nothing", "generators", "state"]  # what copies of an environment have in common
_EPISODES, _STEPS, _LONGEST = (3, 25), 300, 2_000
_VISIBLE, _LATE = 1e-5, 40  # a gap between two states, and a step
_EPISODE_STATE = {"state", "steps_beyond_terminated", "last_u", "isopen", "render_mode", "_np_random_seed"}
_STATISTIC = re.compile(r"(^|_)(mean|rms|var|std|scaler|normali[sz]er)(_|$)")


def script(actions: ActionSpace, seed: int) -> Callable[[Any], Any]:
    """Random actions that a seed fixes."""
    rng = np.random.default_rng([seed, 1])
    drawn = (action for _ in count() for action in actions.sample(64, rng))
    return lambda observation: next(drawn)


def replay(actions: Iterable[Any]) -> Callable[[Any], Any]:
    waiting = iter(actions)
    return lambda observation: next(waiting)


def constants(env: Env) -> dict[str, Any]:
    """The plain attributes of the innermost environment, less those that an episode changes."""
    plain = (bool, int, float, str, list, tuple, np.ndarray, np.generic, gym.Space)
    items = vars(env.unwrapped).items()
    return {k: repr(v) for k, v in items if k not in _EPISODE_STATE and (isinstance(v, plain) or callable(v))}


def refuse_running_statistics(layer: Env) -> InputError:
    message = f"{type(layer).__name__} keeps running statistics, so the tree's units and the returns would drift."
    hint = "Remove it, or give it the statistics that the agent was trained with and freeze them"
    gymnasiums = isinstance(layer, gym.wrappers.NormalizeObservation | gym.wrappers.NormalizeReward)
    return InputError(message, hint + ": update_running_mean = False" * gymnasiums + ".", "env")


class Trial:
    """A few episodes of random actions in the plain loop, which every other way of playing has to repeat."""

    def __init__(self, reference: Instance, actions: ActionSpace, horizon: int) -> None:
        self.actions, self.limit = actions, min(horizon, _LONGEST)
        self.episodes = self._first_episodes(reference)
        if (fault := self.episodes[0].fault) and not self.episodes[0] and self._side_by_side([reference], [0])[0]:
            raise fault  # only a new object fails, so every plain loop would
        if any(episode.fault for episode in self.episodes) and not actions.continuous:
            reference.whole_number = np.int64
            again = self._first_episodes(reference)
            if any(episode.fault for episode in again):
                reference.whole_number = int
            else:
                self.episodes = again
        if not any(self.episodes) and (fault := self.episodes[0].fault):
            raise fault

    @cached_property
    def observations(self) -> list[Any]:
        return [observation for episode in self.episodes for observation in episode.observations]

    def _first_episodes(self, reference: Instance) -> list[PlainEpisode]:
        episodes: list[PlainEpisode] = []
        while len(episodes) < _EPISODES[sum(map(len, episodes)) < _STEPS]:
            episodes += self._side_by_side([reference], [len(episodes)])
        return episodes

    def _stepwise(self, instance: Instance, episode: PlainEpisode) -> Iterator[bool]:
        """An environment may raise on a random action. That only ends the episode."""
        try:
            for _ in instance.stepwise(script(self.actions, episode.seed), episode, self.limit, keep=True):
                yield True
        except WorkError as fault:
            episode.fault = fault

    def _side_by_side(
        self, instances: Sequence[Instance], seeds: Sequence[int], *, own_streams: bool = False
    ) -> list[PlainEpisode]:
        """A step of each in turn. With `own_streams`, each finds the generators where it left them."""
        episodes = [PlainEpisode(seed) for seed in seeds]
        loops = map(self._stepwise, instances, episodes)
        going = [(instance, steps, list[Any]()) for instance, steps in zip(instances, loops, strict=True)]
        while going:
            instance, steps, states = going.pop(0)
            for generator, state in states:
                set_state(generator, state)
            if next(steps, False):
                generators = _generators(instance) if own_streams else []
                going.append((instance, steps, [(generator, state_of(generator)) for generator in generators]))
        return episodes

    def repeats_in(self, instance: Instance, schema: Schema, most: int | None = None) -> bool:
        """Whether it plays the same episodes again, in another order."""
        episodes = self.episodes[:most][::-1]
        return all(_same(schema, self._side_by_side([instance], [first.seed])[0], first) for first in episodes)

    def shared_by(self, copies: Sequence[Instance], schema: Schema) -> Sharing:
        """What stands in the way of playing these copies side by side."""
        groups = [self.episodes[first : first + len(copies)] for first in range(0, len(self.episodes), len(copies))]

        def agree(own_streams: bool) -> bool:
            for group in groups:
                seeds = [episode.seed for episode in group]
                played = self._side_by_side(copies[: len(group)], seeds, own_streams=own_streams)
                if not all(_same(schema, *pair) for pair in zip(played, group, strict=True)):
                    return False
            return True

        return "nothing" if agree(own_streams=False) else "generators" if agree(own_streams=True) else "state"

    def drifting_layer(self, reference: Instance) -> Env | None:
        """The wrapper or environment whose means or variances move from one episode to the next."""

        def statistics() -> list[str]:
            named = ([v for name, v in vars(layer).items() if _STATISTIC.search(name)] for layer in wrappers)
            return [contents_digest(values) for values in named]

        wrappers = list(layers(reference.env))[:-1]
        before = statistics()
        self._side_by_side([reference], [0])
        return next(iter(_changed(wrappers, before, statistics())), None)

    def drawn_in_steps(self, instance: Instance) -> list[str]:
        """The generators that a step draws from, by name."""
        drawn: set[str] = set()
        for episode in self.episodes[: _EPISODES[0] + 1]:
            next(steps := self._stepwise(instance, PlainEpisode(episode.seed)), None)
            own = [*(instance.generators or ()), instance.env.np_random]
            names = [*["a generator of its own"] * (len(own) - 1), "self.np_random", *global_generators()]
            before = positions(generators := [*own, *global_generators().values()])
            for _ in zip(range(50), steps, strict=False):
                pass
            drawn.update(_changed(names, before, positions(generators)))
        return sorted(drawn)

    def clones_go_on_alike(self, instance: Instance, schema: Schema) -> bool:
        """Whether a deep copy made within an episode has the same future, and leaves the original alone."""
        with suppress(Exception):  # any failure means only that this way is closed
            for episode in (episode for episode in self.episodes[: _EPISODES[0] + 1] if episode):
                taken = min(5, len(episode) - 1)
                instance.play(replay(episode.actions), episode.seed, taken)
                for going in (copy.deepcopy(instance), instance):
                    for step in range(taken, min(len(episode), 40)):
                        observation, reward, *_ = going.step(episode.actions[step])
                        states = schema.encode([observation, episode.observations[step + 1]])
                        if reward != episode.rewards[step] or (states[0] != states[1]).any():
                            return False
            return True
        return False


def _changed(items: Sequence[Any], before: Sequence[Any], after: Sequence[Any]) -> list[Any]:
    return [item for item, old, new in zip(items, before, after, strict=True) if old != new]


def _generators(instance: Instance) -> list[Any]:
    return [*(instance.generators or ()), *global_generators().values()]


def _same(schema: Schema, first: PlainEpisode, second: PlainEpisode) -> bool:
    outcomes = [(episode.rewards, episode.ended, bool(episode.fault)) for episode in (first, second)]
    states = [schema.encode(episode.observations, np.float64).tobytes() for episode in (first, second)]
    return outcomes[0] == outcomes[1] and states[0] == states[1]


def follows(simulator: Simulator, seed: int, states: Array, actions: Array, rewards: Any) -> bool:
    """Whether a simulator, given an episode's seed and actions, passes through its states and earns its rewards."""
    seen, earned = _replayed(simulator, seed, actions)
    return len(seen) == len(actions) and np.allclose(seen, states, 1e-4, 1e-5) and np.allclose(earned, rewards, 1e-4)


def drifts_from(simulator: Simulator, seed: int, states: Array, actions: Array) -> bool:
    """Whether it leaves an episode only late and gradually, as chaos makes it do from a difference in the last bit."""
    seen = np.array(_replayed(simulator, seed, actions)[0])
    gaps = np.abs(seen - states[: len(seen)]).max(axis=1)
    first = int(np.argmax(gaps > _VISIBLE))
    return first > _LATE and bool(gaps[first] < 100 * _VISIBLE)


def _replayed(simulator: Simulator, seed: int, actions: Array) -> tuple[list[Array], list[Any]]:
    batch, seen, earned = simulator.start(np.array([seed])), list[Array](), list[Any]()
    for step in range(len(actions)):
        seen.append(batch.observe()[0])
        reward, terminated, truncated = batch.step(actions[step : step + 1])
        earned.append(np.ravel(reward)[0])
        if terminated[0] or (truncated is not None and truncated[0]):
            break
    batch.keep(np.arange(0))
    return seen, earned
