"""What tuil makes of an environment and an expert, without training."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.policy import Policy, RandomPolicy
from tuil_core.base.progress import Progress
from tuil_core.base.seeds import held_out_seeds
from tuil_core.base.settings import SOURCES, Settings, absolute
from tuil_core.base.statistics import Score
from tuil_core.envs.adapter import Adapter
from tuil_core.envs.builtin.stock import has_fast_kind
from tuil_core.envs.horizon import play_whole
from tuil_core.envs.pool import Pool
from tuil_core.envs.rollout import play
from tuil_core.envs.simulator import STEP_CAP, Simulator
from tuil_core.experts.expert import Expert
from tuil_core.experts.load import load_expert
from tuil_core.workflows.chance import compare_with_chance
from tuil_core.workflows.findings import Check
from tuil_core.workflows.inputs import reading_of, simulator_of

_SLOW_EPISODES, _EPISODES, _STARTS = 25, 200, 20


def check(*, config: str | PathLike[str] | None = None, **settings: Any) -> Check:
    """Try an environment, and an expert if one is given. The keywords are those of `train`."""
    return next(event for event in check_events(Settings.parse(settings, config)) if isinstance(event, Check))


def check_events(settings: Settings) -> Generator[Progress | Check, None, None]:
    if settings.env is None:
        raise InputError("Say which environment to check.", "Try --env CartPole-v1.", "env")
    settings = replace(settings, **{name: absolute(getattr(settings, name)) for name in SOURCES})
    yield Progress("Loading the environment", 0)
    simulator, expert = simulator_of(settings), None
    if settings.expert is not None:
        expert = yield from load_expert(settings.expert, simulator, reading_of(settings))
    yield Progress("Playing", 0.5)
    with closing(Pool(simulator, expert, jobs=1)) as pool:
        found = _measure(pool, expert, settings.seed)
    yield found


def _measure(pool: Pool, expert: Expert | None, seed: int) -> Check:
    simulator, chance = pool.simulator, RandomPolicy(pool.simulator.schema.actions)
    slow = not simulator.batched or (expert is not None and expert.in_order)
    seeds = held_out_seeds(seed, _SLOW_EPISODES if slow else _EPISODES)
    leader: Policy = expert or chance
    led = play_whole(pool, leader, seeds)
    started = time.perf_counter()
    randomly = pool.play(chance, seeds)
    speed = randomly.lengths.sum() / (time.perf_counter() - started)
    scores = [Score.of(played.returns, played.capped) for played in (led, randomly)]
    if expert:
        compare_with_chance(pool, expert.name, *scores)
    return Check(
        simulator.name,
        simulator.schema_as_seen(),
        (int(led.lengths.min()), float(led.lengths.mean()), int(led.lengths.max())),
        None if simulator.open_ended else simulator.horizon,
        _chance_in(simulator, expert, seeds[:_STARTS]),
        simulator.repeats,
        None if not simulator.repeats or (expert and expert.in_order) else _restoring(simulator),
        _playing(simulator),
        float(speed),
        scores[1],
        expert.name if expert else None,
        scores[0] if expert else None,
        _faster(simulator, expert),
        [*simulator.notes, *(expert.notes if expert else ())],
    )


def _chance_in(simulator: Simulator, expert: Expert | None, seeds: Array) -> list[str]:
    first = play(simulator, RandomPolicy(simulator.schema.actions), seeds, len(seeds), limit=1).steps.observations
    drawn = simulator.drawn_in_steps if isinstance(simulator, Adapter) else ["self.np_random"] * simulator.stochastic
    return [
        *["the start"] * (len(np.unique(first, axis=0)) > 1),
        *[f"the steps (from {' and '.join(drawn)})"] * bool(drawn),
        *["the expert"] * bool(expert and expert.random and not expert.in_order),
    ]


def _restoring(simulator: Simulator) -> str:
    if not isinstance(simulator, Adapter):
        return "directly"
    return "from a copy" if simulator.clones else "by replaying the seed and the actions"


def _playing(simulator: Simulator) -> str:
    if simulator.batched:
        return "in tuil's own simulator"
    if simulator.width > 1:
        return f"in {simulator.width} copies on each core"
    return "one episode at a time " + ("on each core" if simulator.in_processes else "on one core")


def _faster(simulator: Simulator, expert: Expert | None) -> list[str]:
    advice = []
    if isinstance(simulator, Adapter):
        if has_fast_kind(simulator.reference.instance.env):
            advice.append("Gymnasium's own environment, unwrapped and unchanged, would run in tuil's simulator.")
        if not simulator.repeats:
            advice.append("Let reset(seed=…) fix the whole episode, so that copies can share the work.")
        elif not simulator.in_processes:
            advice.append("Keep all of the state in the object, so that copies can share the work.")
        elif simulator.width == 1:
            advice.append("Draw random numbers from self.np_random, so that copies can play side by side.")
        elif not simulator.clones:
            advice.append("If copy.deepcopy kept its state, rollouts would need no replay.")
    if expert and expert.in_order:
        advice.append("An expert that needs nothing but the observation can be asked in batches.")
    if simulator.open_ended and simulator.horizon > STEP_CAP:
        advice.append("Set --max-steps to end long episodes sooner.")
    return advice
