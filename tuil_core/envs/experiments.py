"""Short experiments on a Gymnasium environment: can it be copied, replayed, or replaced by equations?"""

import copy
import hashlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.schema import Schema

Env = gym.Env[Any, Any]
_EPISODE_STATE = {"state", "steps_beyond_terminated", "last_u", "isopen", "render_mode", "_np_random_seed"}


def layers(env: Env) -> Iterator[Env]:
    """Each wrapper from the outside in, then the environment itself."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def constants(env: Env) -> dict[str, Any]:
    """The plain attributes of the innermost environment, less those that an episode changes."""
    plain = (bool, int, float, str, list, tuple, np.ndarray, np.generic, gym.Space)
    items = vars(env.unwrapped).items()
    return {k: repr(v) for k, v in items if k not in _EPISODE_STATE and (isinstance(v, plain) or callable(v))}


def identity(env: Env) -> str:
    """A hash of each layer's class and numbers, and of the source of those that are not Gymnasium's."""
    digest = hashlib.sha256()
    for layer in layers(env):
        numbers = {k: v for k, v in vars(layer).items() if isinstance(v, int | float | str) and k[0] != "_"}
        lasting = sorted(item for item in numbers.items() if item[0] not in _EPISODE_STATE)
        digest.update(repr((type(layer).__name__, lasting)).encode())
        module = type(layer).__module__
        source = Path(getattr(sys.modules.get(module), "__file__", None) or "")
        if not module.startswith("gymnasium.") and source.is_file():
            digest.update(source.read_bytes())
    return digest.hexdigest()


def some_actions(schema: Schema, count: int) -> Array:
    return schema.actions.sample(count, np.random.default_rng(0))


def for_env(actions: Array, space: gym.Space[Any]) -> list[Any]:
    """A batch of actions, each as `env.step` takes it."""
    return list(actions.astype(space.dtype)) if actions.ndim > 1 else list(actions.tolist())


def follow(env: Env, schema: Schema, actions: Array, seed: int | None = None) -> list[list[float]]:
    """Features, reward and end flags after each action until the episode ends. A seed resets it first."""
    if seed is not None:
        env.reset(seed=seed)
    rows = []
    for action in for_env(actions, env.action_space):
        observation, reward, terminated, truncated, _ = env.step(action)
        rows.append([*schema.encode([observation])[0].tolist(), float(reward), terminated, terminated or truncated])
        if terminated or truncated:
            break
    return rows


def _passes(experiment: Callable[[], bool]) -> bool:
    try:
        return experiment()
    except Exception:  # any failure means only that this way is closed
        return False


def copies_start_alike(env: Env, schema: Schema) -> bool:
    """Whether a deep copy, once reset, is the same environment and owes nothing to the original."""

    def experiment() -> bool:
        actions, twin = some_actions(schema, 60), copy.deepcopy(env)
        expected = follow(env, schema, actions, seed=0)
        env.reset(seed=1)
        alike = follow(twin, schema, actions, seed=0) == expected
        follow(env, schema, actions, seed=0)
        return alike and constants(twin) == constants(env)

    return _passes(experiment)


def clones_go_on_alike(env: Env, schema: Schema) -> bool:
    """Whether a deep copy made within an episode has the same future, and leaves the original alone."""

    def experiment() -> bool:
        actions = some_actions(schema, 40)
        for seed in range(4):
            length = len(follow(env, schema, actions, seed))
            taken = min(5, length - 1)
            if any(row[-1] for row in follow(env, schema, actions[:taken], seed)):
                continue
            twin = copy.deepcopy(env)
            if follow(twin, schema, actions[taken:]) != follow(env, schema, actions[taken:]):
                return False
        return True

    return _passes(experiment)


def replays_alike(env: Env, schema: Schema) -> bool:
    """Whether a seed and the actions fix an episode."""
    actions = some_actions(schema, 60)
    return _passes(lambda: all(follow(env, schema, actions, s) == follow(env, schema, actions, s) for s in range(4)))


def steps_are_random(env: Env, schema: Schema) -> bool:
    def experiment() -> bool:
        for seed in range(4):
            env.reset(seed=seed)
            before = env.np_random.bit_generator.state
            follow(env, schema, some_actions(schema, 20))
            if env.np_random.bit_generator.state != before:
                return False
        return True

    return not _passes(experiment)
