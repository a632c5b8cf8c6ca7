"""What tuil knows about Gymnasium's own environments: their names, and faster simulators for some."""

import inspect

import gymnasium as gym

from tuil_core.base.schema import Schema
from tuil_core.envs.builtin import classic
from tuil_core.envs.builtin.acrobot import Acrobot
from tuil_core.envs.builtin.catalog import NAMERS
from tuil_core.envs.builtin.equations import Equations
from tuil_core.envs.builtin.tabular import Tabular
from tuil_core.envs.instance import Env, layers
from tuil_core.envs.simulator import Simulator
from tuil_core.envs.trial import constants

_EQUATIONS: dict[str, type[Equations]] = {
    "CartPoleEnv": classic.CartPole,
    "MountainCarEnv": classic.MountainCar,
    "Continuous_MountainCarEnv": classic.MountainCarContinuous,
    "AcrobotEnv": Acrobot,
    "PendulumEnv": classic.Pendulum,
}
_TABLES = ("FrozenLakeEnv", "CliffWalkingEnv", "TaxiEnv")
_HARMLESS = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


def _stock_class(env: Env, *, inherited: bool = False) -> str:
    """The name of the environment's class where that is Gymnasium's own."""
    kinds = type(env.unwrapped).__mro__[: None if inherited else 1]
    return next((kind.__name__ for kind in kinds if kind.__module__.startswith("gymnasium.envs.")), "")


def named(env: Env, plain: Schema) -> Schema:
    """Known names apply only while nothing has changed what observations and actions mean."""
    inner = env.unwrapped
    same_spaces = env.observation_space == inner.observation_space and env.action_space == inner.action_space
    rewritten = any(isinstance(layer, gym.ObservationWrapper | gym.ActionWrapper) for layer in layers(env))
    namer = NAMERS.get(_stock_class(env, inherited=True))
    if namer is None or rewritten or not same_spaces:
        return plain
    try:
        schema = namer(inner, plain)
    except (ValueError, AttributeError):  # a subclass with spaces of its own
        return plain
    return schema if len(schema.actions.names) == len(plain.actions.names) else plain


def has_fast_kind(env: Env) -> bool:
    return _stock_class(env) in (*_EQUATIONS, *_TABLES)


def change_to(env: Env) -> str:
    """What sets an environment of a fast kind apart from the one that Gymnasium ships, if anything does."""
    *wrappers, inner = layers(env)
    if others := [type(wrapper).__name__ for wrapper in wrappers if type(wrapper) not in _HARMLESS]:
        return f"is wrapped in {others[0]}"
    methods = (value for value in vars(type(inner)).values() if inspect.isfunction(value))
    if any(name in vars(layer) for layer in layers(env) for name in ("step", "reset")) or any(
        method.__globals__["__name__"] != type(inner).__module__ for method in methods
    ):
        return "has a method replaced"
    tabular = _stock_class(env) in _TABLES
    changed = getattr(inner, "fickle_passenger", False) if tabular else constants(inner) != constants(type(inner)())
    return "has settings of its own" * bool(changed)


def fast_simulator(env: Env, schema: Schema) -> Simulator:
    kind = _stock_class(env)
    return Tabular(env.unwrapped, schema) if kind in _TABLES else _EQUATIONS[kind]()
