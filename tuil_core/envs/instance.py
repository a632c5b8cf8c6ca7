"""One Gymnasium environment object, and the plain loop that a user would write for it."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from tuil_core.base.errors import InputError, TuilError, WorkError, describe
from tuil_core.base.randomness import own_generators, reseed
from tuil_core.base.reach import is_user_code, reachable

Env = gym.Env[Any, Any]
OLD_GYM = (
    "Wrap it in Shimmy's GymV21CompatibilityV0(env=…), or change it: subclass gymnasium.Env, let "
    "reset(self, *, seed=None, options=None) return (observation, {}), and let step return "
    "(observation, reward, terminated, truncated, {})."
)


def layers(env: Env) -> Iterator[Env]:
    """Each wrapper from the outside in, then the environment itself."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def name_of(env: Env) -> str:
    spec = env.unwrapped.spec
    return spec.id if spec else type(env.unwrapped).__name__


def has_user_code(env: Env) -> bool:
    held = (value for layer in layers(env) for value in vars(layer).values() if callable(value))
    return any(map(is_user_code, [*map(type, layers(env)), *reachable(*held)]))


@dataclass
class PlainEpisode:
    """`observations` are kept only on request. They are one more than the actions, unless a `fault` ended it."""

    seed: int
    observations: list[Any] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    ended: bool = False  # by the environment itself
    fault: TuilError | None = None

    def __len__(self) -> int:
        return len(self.rewards)

    @property
    def total(self) -> float:
        return sum(self.rewards)


class Instance:
    """A reset also seeds the generators that the user's code keeps for itself, so that a seed fixes an episode.

    `whole_number` is the type in which the environment takes a discrete action.
    """

    def __init__(self, env: Env, whole_number: Callable[[Any], Any] = int) -> None:
        self.env, self.whole_number, self.name = env, whole_number, name_of(env)
        self.dtype = env.action_space.dtype if isinstance(env.action_space, gym.spaces.Box) else None
        self.generators: list[Any] | None = None  # found at the first reset
        self.users = has_user_code(env)
        self.seed = self.steps = 0

    def reset(self, seed: int) -> Any:
        self.seed, self.steps = seed, -1
        if self.users and self.generators is None:
            self._reset(seed)  # it may make its generators
            self.generators = own_generators(self.env)
        if self.generators is not None:
            reseed(self.generators, seed)
        observation, self.steps = self._reset(seed), 0
        return observation

    def _reset(self, seed: int) -> Any:
        try:
            result = self.env.reset(seed=seed)
        except Exception as error:
            if isinstance(error, TypeError) and "unexpected keyword argument" in str(error):
                raise self._old_interface(f"its reset raised {describe(error)}") from error
            raise self.fault(f"raised {describe(error)}") from error
        if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], dict | None)):
            raise self._old_interface("its reset does not return (observation, info)")
        return result[0]

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        """The observation, the reward, and whether the episode terminated or was truncated."""
        try:
            result = self.env.step(np.array(action, self.dtype) if self.dtype else self.whole_number(action))
            observation, reward, terminated, truncated = result[:4]
            reward = float(reward.item() if isinstance(reward, np.ndarray) else reward)
            outcome = observation, reward, bool(terminated), bool(truncated)
        except Exception as error:
            if "(expected 5, got 4)" in str(error):
                raise self._old_interface("its step returns four values") from error
            raise self.fault(f"raised {describe(error)}") from error
        if len(result) == 4:
            raise self._old_interface("its step returns four values")
        if not math.isfinite(reward):
            raise self.fault(f"returned the reward {reward}")
        self.steps += 1
        return outcome

    def change_future(self, seed: int) -> None:
        """From here on, draw other random numbers."""
        self.env.np_random = np.random.default_rng(seed)
        if self.generators is not None:
            reseed(self.generators, seed)

    def stepwise(self, act: Callable[[Any], Any], episode: PlainEpisode, limit: int, *, keep: bool) -> Iterator[None]:
        """The plain loop, which fills in `episode` and pauses before each step."""
        observation = self.reset(episode.seed)
        while True:
            if keep:  # an environment may go on to write in the same array
                episode.observations.append(copy.deepcopy(observation))
            if episode.ended or len(episode) == limit:
                return
            yield
            episode.actions.append(action := act(observation))
            observation, reward, terminated, truncated = self.step(action)
            episode.rewards.append(reward)
            episode.ended = terminated or truncated

    def play(self, act: Callable[[Any], Any], seed: int, limit: int, *, keep: bool = False) -> PlainEpisode:
        for _ in self.stepwise(act, episode := PlainEpisode(seed), limit, keep=keep):
            pass
        return episode

    def fault(self, what: str, back: int = 0) -> TuilError:
        when = f"at step {self.steps - back}" if self.steps >= back else "at the reset"
        return WorkError(f"The environment {self.name} {what} {when} of the episode with seed {self.seed}.")

    def _old_interface(self, sign: str) -> InputError:
        return InputError(f"{self.name} has the old Gym interface: {sign}.", OLD_GYM, "env")
