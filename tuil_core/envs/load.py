"""From an environment's name or object to a simulator: the fast kind for a stock one, the adapter for any other."""

import copy
import importlib
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

from tuil_core.base.errors import InputError, TuilError, describe, missing_extra, suggest
from tuil_core.base.options import to_plain
from tuil_core.base.schema import Schema
from tuil_core.base.usercode import load_object, split_reference
from tuil_core.envs import experiments
from tuil_core.envs.adapter import Adapter
from tuil_core.envs.builtin import classic
from tuil_core.envs.builtin.acrobot import Acrobot
from tuil_core.envs.builtin.catalog import NAMERS
from tuil_core.envs.builtin.equations import Equations
from tuil_core.envs.builtin.tabular import Tabular
from tuil_core.envs.experiments import Env
from tuil_core.envs.simulator import STEP_CAP, Simulator
from tuil_core.envs.spaces import schema_of

_EQUATIONS: dict[str, type[Equations]] = {
    "CartPoleEnv": classic.CartPole,
    "MountainCarEnv": classic.MountainCar,
    "Continuous_MountainCarEnv": classic.MountainCarContinuous,
    "AcrobotEnv": Acrobot,
    "PendulumEnv": classic.Pendulum,
}
_TABLES = ("FrozenLakeEnv", "CliffWalkingEnv", "TaxiEnv")
_HARMLESS = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


def load_simulator(
    source: Any,
    arguments: Mapping[str, Any] | None = None,
    max_steps: int | None = None,
    feature_names: Sequence[str] = (),
    action_names: Sequence[str] = (),
) -> Simulator:
    make = env_maker(source, arguments or {}, max_steps)
    env = source if isinstance(source, gym.Env) else make()
    schema = _schema(env).renamed(feature_names, action_names)
    identity = experiments.identity(env) + repr(sorted(to_plain(arguments or {}).items()))
    limits = [
        layer._max_episode_steps for layer in experiments.layers(env) if isinstance(layer, gym.wrappers.TimeLimit)
    ]

    def complete(simulator: Simulator) -> Simulator:
        simulator.name = env.spec.id if env.spec else type(env.unwrapped).__name__
        simulator.schema, simulator.identity = schema, identity
        simulator.observation_space, simulator.action_space = env.observation_space, env.action_space
        simulator.horizon = max_steps or min(limits, default=STEP_CAP)
        if max_steps and isinstance(source, gym.Env):
            simulator.horizon = min([max_steps, *limits])
        return simulator

    fast = _fast_simulator(env, schema)
    if fast is not None and _agrees(complete(fast), env):
        return fast
    if isinstance(source, gym.Env) and experiments.copies_start_alike(env, schema):
        return complete(Adapter(partial(copy.deepcopy, env), copy.deepcopy(env)))
    adapter = Adapter(make, env)
    if make().unwrapped is env.unwrapped:  # there is only the one, so it plays an episode at a time
        adapter.width = 1
    return complete(adapter)


def env_maker(source: Any, arguments: Mapping[str, Any], max_steps: int | None) -> Callable[[], Env]:
    """A function that builds the Gymnasium environment, and that can be sent to another process."""
    if isinstance(source, gym.Env):
        if arguments:
            raise InputError("An environment object takes no constructor arguments.", field="env_args")
        return lambda: source
    if isinstance(source, str) and not split_reference(source):
        source = _find_spec(source)
    return partial(_build, source, arguments, max_steps)


def _build(source: Any, arguments: Mapping[str, Any], max_steps: int | None) -> Env:
    name = getattr(source, "id", None) or getattr(source, "__name__", source)
    if isinstance(source, str) and (reference := split_reference(source)):
        source = load_object(*reference, "env")
    try:
        with warnings.catch_warnings(action="ignore"):
            if isinstance(source, gym.envs.registration.EnvSpec):
                env = gym.make(source, max_episode_steps=max_steps, disable_env_checker=True, **arguments)
            else:
                env = source if isinstance(source, gym.Env) else source(**arguments)
    except TuilError:
        raise
    except Exception as error:
        if isinstance(error, gym.error.DependencyNotInstalled) and "box2d" in str(error).lower():
            raise missing_extra("box2d", str(name)) from error
        field = "env_args" if arguments else "env"
        raise InputError(f"Making {name} raised {describe(error)}", "Check it and its arguments.", field) from error
    if not isinstance(env, gym.Env):
        raise InputError(f"{name} gave {type(env).__name__}, not one Gymnasium environment.", field="env")
    for space in ("observation_space", "action_space"):
        if not isinstance(getattr(env, space, None), gym.Space):
            raise InputError(f"{name} has no {space}.", "Set it in the constructor.", "env")
    return env


def _find_spec(source: str) -> gym.envs.registration.EnvSpec:
    if source.startswith("<"):
        hint = "Pass it again as env=... from Python, or train from file.py:name."
        raise InputError(f"The environment {source} was a Python object, which a run cannot store.", hint, "env")
    module, _, env_id = source.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except Exception as error:
            hint = "Install the module, or name a file as file.py:name."
            raise InputError(f"Importing {module} raised {describe(error)}.", hint, "env") from error
    if env_id in gym.registry:
        return gym.registry[env_id]
    hint = suggest(env_id, gym.registry)
    try:
        namespace, name, _ = parse_env_id(env_id)
        if (version := find_highest_version(namespace, name)) is not None:
            hint = f"Use the current version, {get_env_id(namespace, name, version)}."
    except gym.error.Error:
        pass
    raise InputError(f"There is no environment {env_id!r}.", hint, "env")


def _stock_class(env: Env, *, inherited: bool = False) -> str:
    """The name of the environment's class where that is Gymnasium's own."""
    kinds = type(env.unwrapped).__mro__[: None if inherited else 1]
    return next((kind.__name__ for kind in kinds if kind.__module__.startswith("gymnasium.envs.")), "")


def _schema(env: Env) -> Schema:
    """Known names apply only while nothing has changed what observations and actions mean."""
    plain = schema_of(env.observation_space, env.action_space)
    inner = env.unwrapped
    same_spaces = env.observation_space == inner.observation_space and env.action_space == inner.action_space
    rewritten = any(isinstance(layer, gym.ObservationWrapper | gym.ActionWrapper) for layer in experiments.layers(env))
    namer = NAMERS.get(_stock_class(env, inherited=True))
    if namer is None or rewritten or not same_spaces:
        return plain
    try:
        named = namer(inner, plain)
    except (ValueError, AttributeError):  # a subclass with spaces of its own
        return plain
    return named if len(named.actions.names) == len(plain.actions.names) else plain


def _fast_simulator(env: Env, schema: Schema) -> Simulator | None:
    *wrappers, inner = experiments.layers(env)
    patched = any(name in vars(layer) for layer in experiments.layers(env) for name in ("step", "reset"))
    if patched or any(type(wrapper) not in _HARMLESS for wrapper in wrappers):
        return None
    kind = _stock_class(env)
    if kind in _TABLES and not getattr(inner, "fickle_passenger", False):
        return Tabular(inner, schema)
    if kind in _EQUATIONS and experiments.constants(inner) == experiments.constants(type(inner)()):
        return _EQUATIONS[kind]()
    return None


def _agrees(simulator: Simulator, env: Env) -> bool:
    """Whether a short episode matches the real environment's, which a change to its class would spoil."""
    actions = experiments.some_actions(simulator.schema, min(30, simulator.horizon))
    batch = simulator.start(np.zeros(1, dtype=np.int64))
    with warnings.catch_warnings(action="ignore"):  # Gymnasium's own, about code that the run will not use
        real = experiments.follow(env, simulator.schema, actions, seed=0)
    for action, expected in zip(actions, real, strict=False):
        reward, terminated, _ = batch.step(action[None])
        if not np.allclose(np.hstack([batch.observe()[0], reward, terminated]), expected[:-1], rtol=1e-5, atol=1e-6):
            return False
    return True
