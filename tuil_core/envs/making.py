"""From an environment's name, class or function to a Gymnasium environment."""

import importlib
import inspect
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, find_highest_version, get_env_id, parse_env_id

from tuil_core.base.errors import InputError, TuilError, describe, missing_extra, suggest
from tuil_core.base.usercode import load_object, split_reference
from tuil_core.envs.instance import OLD_GYM, Env

_STEP_LIMIT = "max_episode_steps"


def env_maker(source: Any, arguments: Mapping[str, Any], max_steps: int | None) -> Callable[[], Env]:
    """A function that builds the Gymnasium environment, and that can be sent to another process."""
    if isinstance(source, gym.Env):
        if arguments:
            raise InputError("An environment object takes no constructor arguments.", field="env_args")
        return lambda: source
    if (limit := arguments.get(_STEP_LIMIT)) is not None:
        if type(limit) is not int or not (limit > 0 or limit == -1):
            raise InputError(f"{_STEP_LIMIT} cannot be {limit!r}.", "Give a whole number from 1 up.", "env_args")
        if max_steps not in (None, limit):
            message = f"--max-steps is {max_steps}, and {_STEP_LIMIT} is {limit}."
            raise InputError(message, "Leave one of them out.", "max_steps")
    if isinstance(source, str) and not split_reference(source):
        source = _find_spec(source)
    return partial(_build, source, arguments, max_steps)


def module_folder(source: Any) -> str | None:
    """The folder that the module of `module:Id` was imported from, unless that module is installed."""
    top = source.rpartition(":")[0].partition(".")[0] if isinstance(source, str) and not split_reference(source) else ""
    module = sys.modules.get(top)
    place = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    found = next((Path(path).absolute().parent for path in place if path), None)
    return None if found is None or found.is_relative_to(sys.prefix) else str(found)


def import_from(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _build(source: Any, arguments: Mapping[str, Any], max_steps: int | None) -> Env:
    name = getattr(source, "id", None) or getattr(source, "__name__", source)
    if isinstance(source, str) and (reference := split_reference(source)):
        source = load_object(*reference, "env")
    try:
        with warnings.catch_warnings(action="ignore"):
            env = _call(source, dict(arguments), max_steps)
    except TuilError:
        raise
    except Exception as error:
        if isinstance(error, gym.error.DependencyNotInstalled) and "box2d" in str(error).lower():
            raise missing_extra("box2d", str(name)) from error
        hint = OLD_GYM if "gym.Env" in str(error) else "Check it and its arguments."
        raise InputError(f"Making {name} raised {describe(error)}", hint, "env_args" if arguments else "env") from error
    if any(kind.__module__.startswith("gym.") for kind in type(env).__mro__):
        raise InputError(f"{name} is an environment of the old Gym, not of Gymnasium.", OLD_GYM, "env")
    if not isinstance(env, gym.Env):
        hint = "Give one environment that subclasses gymnasium.Env, and not a vector of them."
        raise InputError(f"{name} gave {type(env).__name__}, not one Gymnasium environment.", hint, "env")
    for space in ("observation_space", "action_space"):
        if type(getattr(env, space, None)).__module__.startswith("gym."):
            raise InputError(f"The {space} of {name} is from the old Gym.", "Take it from gymnasium.spaces.", "env")
        if not isinstance(getattr(env, space, None), gym.Space):
            raise InputError(f"{name} has no {space}.", "Set it in the constructor.", "env")
    return env


def _call(source: Any, arguments: dict[str, Any], max_steps: int | None) -> Any:
    """A step limit among the arguments goes to a constructor that names it, and otherwise becomes a `TimeLimit`."""
    if isinstance(source, EnvSpec):
        defaults: dict[str, Any] = {_STEP_LIMIT: max_steps, "disable_env_checker": True}
        return gym.make(source, **defaults | arguments)
    if not callable(source):
        return source
    parameters = inspect.signature(source).parameters
    limit = arguments.get(_STEP_LIMIT)
    if limit is None or _STEP_LIMIT in parameters:
        return source(**arguments)
    if not any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values()):
        del arguments[_STEP_LIMIT]
    return gym.wrappers.TimeLimit(source(**arguments), limit) if limit > 0 else source(**arguments)


def _find_spec(source: str) -> EnvSpec:
    if source.startswith("<"):
        hint = "Pass it again as env=... from Python, or train from file.py:name."
        raise InputError(f"The environment {source} was a Python object, which a run cannot store.", hint, "env")
    module, _, env_id = source.rpartition(":")
    if module:
        top = module.partition(".")[0]
        if Path(top).is_dir() or Path(f"{top}.py").is_file():
            import_from(Path.cwd())
        try:
            importlib.invalidate_caches()
            importlib.import_module(module)
        except Exception as error:
            hint = "Install the module, work in its folder, or name a file as file.py:name."
            raise InputError(f"Importing {module} raised {describe(error)}.", hint, "env") from error
    if env_id in gym.registry:
        return gym.registry[env_id]
    if env_id in getattr(getattr(sys.modules.get("gym"), "envs", None), "registry", ()) and module:
        raise InputError(f"{env_id} is registered with the old Gym, not with Gymnasium.", OLD_GYM, "env")
    hint = suggest(env_id, gym.registry)
    try:
        namespace, name, _ = parse_env_id(env_id)
        if (version := find_highest_version(namespace, name)) is not None:
            hint = f"Use the current version, {get_env_id(namespace, name, version)}."
    except gym.error.Error:
        pass
    raise InputError(f"There is no environment {env_id!r}.", hint, "env")
