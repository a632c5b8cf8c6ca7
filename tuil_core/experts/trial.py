"""Short experiments that show whether an expert may be asked out of order, in batches, or through float32."""

import copy
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.randomness import global_generators, global_states_kept, positions, reseed
from tuil_core.base.reach import reachable
from tuil_core.envs.adapter import Adapter
from tuil_core.envs.instance import PlainEpisode
from tuil_core.envs.rollout import play
from tuil_core.envs.simulator import Simulator
from tuil_core.envs.spaces import raw_observations
from tuil_core.envs.trial import replay
from tuil_core.experts.expert import Expert
from tuil_core.experts.objects import Function, Predictor

_EPISODES, _STEPS, _LONGEST, _ASKED_AGAIN, _KEPT = (2, 50), 800, 2_000, 1_000, 50
_OPENINGS, _OPENING_STEPS = 200, 5
_CENT = 0.01


@global_states_kept()
def examine(expert: Expert, simulator: Simulator) -> None:
    """Settle how the expert may be played, or refuse it."""
    seen = [] if simulator.batched else simulator.reference.trial.observations
    if isinstance(expert, Function):
        seen = seen + _examine_code(expert, simulator)
    if not simulator.rebuilds:
        _check_float32(expert, seen)


def _examine_code(expert: Function, simulator: Simulator) -> list[Any]:
    """It plays in the plain loop, and must then answer alike in another order. Gives the states that it met."""
    reference, expert.in_order, expert.random = simulator.reference, True, True
    if isinstance(simulator, Adapter):
        simulator.keep_to_any_of(reachable(expert.policy))
    if isinstance(expert, Predictor):
        _settle_call(expert, reference.instance.reset(0))
    episodes = _plain_episodes(expert, reference, expert.plain(expert.schema))
    observations, actions = _steps_of(episodes + _openings(expert, reference))
    expert.may_overshoot = expert.actions.continuous and _is_clipped(episodes, reference)
    order = np.random.default_rng(0).permutation(len(actions))[:_ASKED_AGAIN]
    shuffled, generators = [observations[row] for row in order], [*expert.generators, *global_generators().values()]
    before = positions(generators)
    same = _passes(lambda: expert.repeats(shuffled, actions[order]))
    draws = positions(generators) != before
    recurrent = isinstance(expert, Predictor) and expert.state is not None
    expert.in_order = recurrent or not (_passes(lambda: _only_random(expert, reference)) if draws else same)
    expert.random = draws or expert.in_order
    if expert.in_order:
        expert.notes.append(_memory_note(expert))
    elif draws:
        expert.notes.append(f"The expert {expert.name} acts partly at random, so no tree can agree with it fully.")
    else:
        expert.known = shuffled[:_KEPT], actions[order[:_KEPT]]
        if isinstance(expert, Predictor):
            expert.batches = True
            expert.batches = _passes(lambda: expert.repeats(shuffled, actions[order]))
    return observations


def _passes(experiment: Callable[[], bool]) -> bool:
    with suppress(Exception):  # any failure means only that this way is closed
        return experiment()
    return False


def _memory_note(expert: Function) -> str:
    reset = "with its state reset" if expert.resets or getattr(expert, "recurrent", False) else "as in a plain loop"
    return (
        f"The expert {expert.name} has memory, or looks beyond its observation, so it plays one episode at a time, "
        f"{reset}, which is slower. A tree has no memory, and may need a frame-stacking wrapper."
    )


def _settle_call(expert: Predictor, observation: Any) -> None:
    """Some objects predict only for a batch."""
    expert.start(np.zeros(1, dtype=np.int64))
    expert.needs_batch = not _passes(
        lambda: expert.plain(expert.schema)(copy.deepcopy(observation)).dtype.kind in "biuf"
    )


def _plain_episodes(expert: Function, reference: Adapter, act: Callable[[Any], Any]) -> list[PlainEpisode]:
    episodes: list[PlainEpisode] = []
    while len(episodes) < _EPISODES[sum(map(len, episodes)) < _STEPS]:
        expert.start(seeds := np.array([len(episodes)]))
        try:
            episodes.append(reference.instance.play(act, len(episodes), min(reference.horizon, _LONGEST), keep=True))
        except Exception:
            play(reference, expert, seeds)  # which says who failed, and where
            raise
    return episodes


def _openings(expert: Function, reference: Adapter) -> list[PlainEpisode]:
    """The first steps of many more episodes, for an expert with a `reset()`, whose memory may show after few starts."""
    episodes = []
    for seed in range(_EPISODES[1], _EPISODES[1] + _OPENINGS * expert.resets):
        expert.start(np.array([seed]))
        episodes.append(reference.instance.play(expert.plain(expert.schema), seed, _OPENING_STEPS, keep=True))
    return episodes


def _steps_of(episodes: list[PlainEpisode]) -> tuple[list[Any], Array]:
    observations = [observation for episode in episodes for observation in episode.observations[:-1]]
    return observations, np.array([action for episode in episodes for action in episode.actions])


def _only_random(expert: Function, reference: Adapter) -> bool:
    """Whether the order of its steps no longer matters once each has its own random numbers."""
    plain, numbers = expert.plain(expert.schema), count()

    def act(observation: Any, number: int) -> Any:
        reseed(expert.generators, number)
        return plain(observation)

    observations, actions = _steps_of(_plain_episodes(expert, reference, lambda seen: act(seen, next(numbers))))
    order = np.random.default_rng(0).permutation(len(actions))[: _ASKED_AGAIN // 4].tolist()
    return np.allclose([act(observations[row], row) for row in order], actions[order], 1e-4, 1e-5)


def _is_clipped(episodes: list[PlainEpisode], reference: Adapter) -> bool:
    """Whether its actions left their range, and clipping them changes nothing."""
    actions = reference.schema.actions

    def same(episode: PlainEpisode) -> bool:
        clipped = reference.instance.play(replay(actions.clip(episode.actions)), episode.seed, len(episode))
        return clipped.rewards == episode.rewards

    beyond = [episode for episode in episodes if not actions.permits(np.array(episode.actions)).all()]
    return bool(beyond) and _passes(lambda: all(map(same, beyond[:3])))


def _check_float32(expert: Expert, seen: list[Any]) -> None:
    """Refuse where float32 merges values of a feature, and the expert tells them apart."""
    exact = expert.schema.encode(seen, np.float64)
    exact = exact[np.isfinite(exact).all(axis=1)]
    for column in np.flatnonzero([_is_coarse(values) for values in exact.T]):
        rounded, name = exact.copy(), expert.schema.names[column]
        rounded[:, column] = exact[:, column].astype(np.float32)
        step = f"{np.spacing(np.abs(rounded[:, column]).max().astype(np.float32)):g}"
        if not expert.in_order and _tells_apart(expert, exact, rounded):
            message = f"A tree works in float32, which rounds {name} to steps of {step}, and the expert needs it finer."
            raise InputError(message, "Subtract an offset from it, or split it in two, in a wrapper.", "env")
        expert.notes.append(f"A tree works in float32, which rounds {name} to steps of {step}.")


def _is_coarse(values: Array) -> bool:
    """Whether float32 loses cents, or merges values that differ by a fair share of their spread."""
    rounded = values.astype(np.float32)
    if (rounded == values).all():
        return False
    distinct, step = np.unique(values), float(np.spacing(np.abs(rounded).max()))
    merged = (np.diff(distinct.astype(np.float32)) == 0) & (np.diff(distinct) > 1e-6 * step)
    return step >= _CENT or bool(merged.any() and step > 1e-5 * np.ptp(distinct))


def _tells_apart(expert: Expert, exact: Array, rounded: Array) -> bool:
    def ask(features: Array) -> Array:
        expert.start(np.zeros(1, dtype=np.int64))
        raw = raw_observations(expert.space, expert.schema, features)
        return expert.consult(features.astype(np.float32), raw=raw)[0]

    return _passes(lambda: not expert.actions.agree(ask(exact), ask(rounded)).all())
