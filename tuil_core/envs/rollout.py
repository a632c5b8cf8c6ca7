"""The one episode loop."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from tuil_core.base.arrays import Array, chunks
from tuil_core.base.policy import Policy, Step
from tuil_core.base.randomness import global_states_kept
from tuil_core.envs.simulator import Batch, Simulator


@dataclass(frozen=True)
class Trace:
    """Steps of some episodes, a row each: the observation, and the action and reward that followed it."""

    episode: Array
    step: Array
    observations: Array
    actions: Array
    rewards: Array
    raw: Array | None = None  # the observations untouched, where the features would not give them back
    advice: Array | None = None  # the actions of an expert that had to follow the episodes as they were played

    def __len__(self) -> int:
        return len(self.step)

    def take(self, rows: Any) -> Self:
        return replace(self, **{name: column[rows] for name, column in vars(self).items() if column is not None})

    def by_episode(self) -> Self:
        return self.take(np.argsort(self.episode, kind="stable"))


@dataclass(frozen=True)
class Episodes:
    """A row for each episode. `capped` ones were cut off by a time limit, not ended by the task."""

    returns: Array
    lengths: Array
    capped: Array
    last_observations: Array  # known only for those that were traced
    trace: Trace | None = None

    @property
    def steps(self) -> Trace:
        assert self.trace is not None, "these episodes were not recorded"
        return self.trace

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        firsts = np.cumsum([0, *(len(part.returns) for part in parts)])
        traced = [(part.trace, first) for part, first in zip(parts, firsts, strict=False) if part.trace is not None]
        trace = None
        if traced:
            episode = np.concatenate([steps.episode + first for steps, first in traced])
            trace = Trace(episode, *_stack([steps for steps, _ in traced], fields(Trace)[1:]))
        returns, lengths, capped, last = _stack(parts, fields(cls)[:-1])
        return cls(returns, lengths, capped, last, trace)


def _stack(parts: Sequence[Any], columns: Sequence[Any]) -> list[Any]:
    pieces = ([getattr(part, column.name) for part in parts] for column in columns)
    return [None if piece[0] is None else np.concatenate(piece) for piece in pieces]


def run_batch(simulator: Simulator, batch: Batch, policy: Policy, limit: int | Array, record: int = 0) -> Episodes:
    """Play a batch to its end, for at most `limit` steps each, and trace its first `record` episodes."""
    observations = batch.observe()
    count = len(observations)
    live, totals = np.arange(count), np.zeros(count)
    returns, lengths, capped = np.zeros(count), np.zeros(count, dtype=np.int64), np.zeros(count, dtype=bool)
    last = np.zeros_like(observations)
    limits = np.broadcast_to(limit, count)
    deadlines = set(np.ravel(limit).tolist())
    recorded = min(record, count)
    rows: list[tuple[Array, Array, Array, Any]] = []
    untouched: list[Any] = []
    step = 0
    while len(live):
        raw = batch.raw()
        if recorded and raw and not simulator.rebuilds:
            untouched += map(copy.deepcopy, raw[:recorded])
        actions = policy.choose(Step(observations, live, step, raw))
        rewards, terminated, truncated = batch.step(actions)
        totals += rewards
        if recorded:
            rows.append((live[:recorded], observations[:recorded], actions[:recorded], rewards))
        step += 1
        done = terminated if truncated is None else terminated | truncated
        if step in deadlines:
            done = done | (limits[live] == step)
        ended = done.nonzero()[0]
        if len(ended):
            episodes, going = live.take(ended), (~done).nonzero()[0]
            returns[episodes], lengths[episodes], capped[episodes] = totals.take(ended), step, ~terminated.take(ended)
            if recorded:
                last[episodes] = batch.observe()[ended]
            batch.keep(going)
            live, totals = live.take(going), totals.take(going)
            recorded = recorded and int(live.searchsorted(record))
        observations = batch.observe()
    simulator.usage += lengths.sum()
    return Episodes(returns, lengths, capped, last, _trace(rows, untouched) if rows else None)


def _trace(rows: list[tuple[Array, Array, Array, Any]], untouched: list[Any]) -> Trace:
    episodes, observations, actions, rewards = zip(*rows, strict=True)
    sizes = [len(ids) for ids in episodes]
    if isinstance(rewards[0], float):
        earned = np.repeat(rewards, sizes)
    else:
        earned = np.concatenate([values[:size] for values, size in zip(rewards, sizes, strict=True)])
    step = np.repeat(np.arange(len(sizes)), sizes)
    raw = np.fromiter(untouched, dtype=object) if untouched else None
    return Trace(np.concatenate(episodes), step, np.concatenate(observations), np.concatenate(actions), earned, raw)


@global_states_kept()
def play(simulator: Simulator, policy: Policy, seeds: Array, record: int = 0, limit: int = 0) -> Episodes:
    """Play an episode for each seed, in this process, and trace the first `record`."""
    parts = []
    for part in chunks(len(seeds), simulator.width):
        policy.start(seeds[part])
        batch, traced = simulator.start(seeds[part]), max(0, record - part.start)
        parts.append(run_batch(simulator, batch, policy, limit or simulator.horizon, traced))
    return Episodes.join(parts)


def play_followed(reference: Simulator, policy: Policy, expert: Policy, seeds: Array) -> Episodes:
    """Traced episodes, in which an expert that needs its steps in order says at each one what it would do."""
    played = play(reference, followed := _Followed(policy, expert), seeds, len(seeds))
    return replace(played, trace=replace(played.steps, advice=np.concatenate(followed.advice)))


@dataclass
class _Followed(Policy):
    policy: Policy
    expert: Policy
    advice: list[Array] = field(default_factory=list)

    def start(self, seeds: Array) -> None:
        self.expert.start(seeds)
        self.policy.start(seeds)

    def choose(self, step: Step) -> Array:
        self.advice.append(self.expert.advise(step._replace(raw=copy.deepcopy(step.raw))))
        return self.policy.choose(step._replace(advice=self.advice[-1]))
