"""The cache of built-in experts. An entry is named after its environment, and is checked before it is used."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.base import files
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.policy import Policy, RandomPolicy
from tuil_core.base.randomness import global_states_kept
from tuil_core.base.reach import contents_digest, is_user_code
from tuil_core.envs.instance import layers
from tuil_core.envs.rollout import play
from tuil_core.envs.simulator import Simulator

_EPISODES, _RANDOM_STEPS = 16, 50


@global_states_kept()
def entry_path(simulator: Simulator, recipe: Any) -> Path:
    """A hash of the environment's code and contents, and of where random actions lead in it."""
    (instance := simulator.reference.instance).reset(0)
    contents = [
        value
        for layer in layers(instance.env)
        for name, value in vars(layer).items()
        if name not in ("env", "_np_random_seed") and (layer is instance.env.unwrapped or _lasts(layer, name))
    ]
    facts = (recipe, simulator.code, simulator.horizon, simulator.observation_space, simulator.action_space)
    digest = hashlib.sha256(repr((facts, [type(layer).__name__ for layer in layers(instance.env)])).encode())
    digest.update(contents_digest(contents).encode())
    digest.update(behaviour(simulator, RandomPolicy(simulator.schema.actions), _RANDOM_STEPS).tobytes())
    return files.cache_home() / "experts" / f"{digest.hexdigest()}.npz"


def _lasts(wrapper: Any, name: str) -> bool:
    """Gymnasium's own wrappers also hold clocks and tallies, which say nothing about the task."""
    return is_user_code(type(wrapper)) or not name.startswith(("_", "episode_", "time_", "return_", "length_"))


def behaviour(simulator: Simulator, policy: Policy, limit: int = 0) -> Array:
    """A hash of some episodes. tuil's own simulators need none, since their contents fix them."""
    if simulator.batched:
        return np.zeros(0, dtype=np.uint8)
    steps = play(simulator, policy, np.arange(_EPISODES), _EPISODES, min(limit, simulator.horizon)).steps
    return np.frombuffer(hashlib.sha256(steps.observations.tobytes() + steps.rewards.tobytes()).digest(), np.uint8)


def read_entry(path: Path) -> dict[str, Array] | None:
    with suppress(InputError), files.reading(path, "cached expert"):
        return files.read_arrays(path)
    return None


def write_entry(path: Path, arrays: dict[str, Array]) -> None:
    with suppress(files.WriteError):  # it is only a cache
        files.write_arrays(path, arrays)
