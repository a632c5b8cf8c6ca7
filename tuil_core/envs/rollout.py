"""The one episode loop."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from tuil_core.base.arrays import Array, chunks
from tuil_core.base.policy import Policy, Step
from tuil_core.envs.simulator import Batch, Simulator


@dataclass(frozen=True)
class Trace:
    """Steps of some episodes, a row each: the observation, and the action and reward that followed it."""

    episode: Array
    step: Array
    observations: Array
    actions: Array
    rewards: Array

    def __len__(self) -> int:
        return len(self.step)

    def take(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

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


def _stack(parts: Sequence[Any], columns: Sequence[Any]) -> list[Array]:
    return [np.concatenate([getattr(part, column.name) for part in parts]) for column in columns]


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
    step = 0
    while len(live):
        actions = policy.choose(Step(observations, live, step))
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
    return Episodes(returns, lengths, capped, last, _trace(rows) if rows else None)


def _trace(rows: list[tuple[Array, Array, Array, Any]]) -> Trace:
    episodes, observations, actions, rewards = zip(*rows, strict=True)
    sizes = [len(ids) for ids in episodes]
    if isinstance(rewards[0], float):
        earned = np.repeat(rewards, sizes)
    else:
        earned = np.concatenate([values[:size] for values, size in zip(rewards, sizes, strict=True)])
    step = np.repeat(np.arange(len(sizes)), sizes)
    return Trace(np.concatenate(episodes), step, np.concatenate(observations), np.concatenate(actions), earned)


def play(simulator: Simulator, policy: Policy, seeds: Array, record: int = 0, limit: int = 0) -> Episodes:
    """Play an episode for each seed, in this process, and trace the first `record`."""
    parts = []
    for part in chunks(len(seeds), simulator.width):
        policy.start(seeds[part])
        batch, traced = simulator.start(seeds[part]), max(0, record - part.start)
        parts.append(run_batch(simulator, batch, policy, limit or simulator.horizon, traced))
    return Episodes.join(parts)
