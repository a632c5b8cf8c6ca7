"""From an environment's name or object to the fastest simulator that agrees with its plain loop."""

import copy
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from tuil_core.base.errors import InputError
from tuil_core.base.randomness import global_states_kept
from tuil_core.base.schema import Schema
from tuil_core.base.usercode import code_digest
from tuil_core.envs.adapter import Adapter
from tuil_core.envs.builtin import stock
from tuil_core.envs.instance import Env, Instance, layers
from tuil_core.envs.making import env_maker
from tuil_core.envs.observed import as_observed
from tuil_core.envs.simulator import STEP_CAP, Simulator
from tuil_core.envs.spaces import schema_of
from tuil_core.envs.trial import Trial, constants, follows, refuse_running_statistics, script

_COPIES = 3  # that the trial plays side by side
_NORMALISERS = (gym.wrappers.NormalizeObservation, gym.wrappers.NormalizeReward)


@global_states_kept()
def load_simulator(
    source: Any,
    arguments: Mapping[str, Any] | None = None,
    max_steps: int | None = None,
    feature_names: Sequence[str] = (),
    action_names: Sequence[str] = (),
) -> Simulator:
    env = (make := env_maker(source, arguments or {}, max_steps))()
    for layer in layers(env):
        if isinstance(layer, _NORMALISERS) and layer.update_running_mean:
            raise refuse_running_statistics(layer)
    schema = stock.named(env, schema_of(env.observation_space, env.action_space)).renamed(feature_names, action_names)
    reference = _reference(env, schema, max_steps)
    reference.code = code_digest(source, [kind for layer in layers(env) for kind in type(layer).__mro__])
    with warnings.catch_warnings(action="ignore"):  # Gymnasium's own, about what the trial looks into anyway
        if fast := stock.has_fast_kind(env) and _equations(reference):
            return fast
        _look(reference)
        return _copies(reference, make) if _repeats(reference) else reference


def _reference(env: Env, schema: Schema, max_steps: int | None) -> Adapter:
    reference = Adapter([instance := Instance(env)])
    reference.reference, reference.instance = reference, instance
    reference.name, reference.schema = instance.name, schema
    reference.observation_space, reference.action_space = env.observation_space, env.action_space
    limits = [layer._max_episode_steps for layer in layers(env) if isinstance(layer, gym.wrappers.TimeLimit)]
    limits += [max_steps] if max_steps else []
    reference.horizon, reference.open_ended = min(limits, default=STEP_CAP), not limits
    reference.breaches, reference.notes = np.zeros(len(schema.features), dtype=np.int64), []
    return reference


def _equations(reference: Adapter) -> Simulator | None:
    """tuil's own equations or table, if the environment is unchanged and a short episode agrees."""
    schema, instance = reference.schema, reference.instance
    if not (change := stock.change_to(instance.env)):
        simulator = stock.fast_simulator(instance.env, schema).standing_for(reference)
        real = instance.play(script(schema.actions, 0), 0, min(30, reference.horizon), keep=True)
        if follows(simulator, 0, schema.encode(real.observations[:-1]), np.array(real.actions), real.rewards):
            return simulator
    why = change or "differs from tuil's built-in simulator"
    reference.note(f"{reference.name} {why}, so tuil steps the real environment, which is slower.")
    return None


def _look(reference: Adapter) -> None:
    """Play the trial, and take the observations as they really come, not as they were declared."""
    reference.trial = trial = Trial(reference.instance, reference.schema.actions, reference.horizon)
    try:
        observed = as_observed(reference.observation_space, reference.schema, trial.observations)
    except (ValueError, TypeError, LookupError) as error:
        message = f"{reference.name} returned an observation that does not fit its space ({error})."
        raise InputError(message, "Correct its observation_space.", "env") from error
    pairs = zip(reference.schema.features, observed.schema.features, strict=True)
    reference.breaches += [(old.low, old.high) != (new.low, new.high) for old, new in pairs]
    reference.observation_space, reference.schema, reference.rebuilds = observed
    if reference.instance.whole_number is not int:
        reference.note(f"{reference.name} needs NumPy actions, so give it np.int64(act(observation)).")


def _repeats(reference: Adapter) -> bool:
    reference.repeats = reference.trial.repeats_in(reference.instance, reference.schema)
    if not reference.repeats:
        if layer := reference.trial.drifting_layer(reference.instance):
            raise refuse_running_statistics(layer)
        _slower(reference, "does not repeat an episode from its seed and actions", " Another run will differ.")
    return reference.repeats


def _copies(reference: Adapter, make: Callable[[], Env]) -> Simulator:
    """Copies are made anew where that works, and otherwise from the user's own object."""
    env, whole_number = reference.instance.env, reference.instance.whole_number
    for anew in (True, False):
        with suppress(Exception):  # any failure means only that this way is closed
            make_instance = partial(_instance, make if anew else _copier(env), whole_number)
            copies = [make_instance() for _ in range(_COPIES)]
            if any(instance.env.unwrapped is env.unwrapped for instance in copies):
                continue
            if (shared := reference.trial.shared_by(copies, reference.schema)) == "state":
                continue
            adapter = Adapter(copies, make_instance).standing_for(reference)
            adapter.trial = reference.trial
            if shared == "generators":
                adapter.width = 1
                _slower(reference, "shares a random generator between its copies", " Draw from self.np_random.")
            return adapter
    _slower(reference, "has copies that disturb each other, or that differ from it")
    return reference


def _copier(env: Env) -> Callable[[], Env]:
    """A deep copy of some environments is a new one, which has lost any change to its attributes."""
    twin = copy.deepcopy(env)
    for each in (env, twin):
        Instance(each).reset(0)
    if constants(twin).items() - constants(env).items():
        raise ValueError("the copy differs")
    return partial(copy.deepcopy, twin)


def _instance(make: Callable[[], Env], whole_number: Callable[[Any], Any]) -> Instance:
    return Instance(make(), whole_number)


def _slower(reference: Adapter, why: str, more: str = "") -> None:
    reference.note(f"{reference.name} {why}, so tuil plays one episode at a time, which is slower.{more}")
