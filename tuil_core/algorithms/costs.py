"""Costs-to-go by rollouts: drive to a state, try each action there, and let the expert finish the episode."""

from functools import partial
from typing import NamedTuple

import numpy as np

from tuil_core.envs.base import Simulator
from tuil_core.rollout import Driver, chunks, run_batch, training_seeds
from tuil_core.schema import Actions, Array
from tuil_core.task import Task
from tuil_core.workers import Pilot, World


class Probes(NamedTuple):
    """For each state: the expert's action, the actions tried (states, K, …) and their costs (states, K)."""

    observations: Array
    labels: Array
    tried: Array
    costs: Array


def costs_to_go(task: Task, pilot: Pilot, count: int) -> Probes:
    """One state from each of `count` episodes, at a step drawn uniformly from that episode's actual length."""
    seeds, simulator = training_seeds(task.rng, count), task.simulator
    repeats = task.settings.cost_rollouts if simulator.stochastic else 1
    parts = [seeds[cut] for cut in chunks(count, min(simulator.width, 2_048))]
    results = task.workers.map(partial(_probe, pilot, repeats), parts)
    return Probes(*map(np.concatenate, zip(*results, strict=True)))


def _probe(pilot: Pilot, repeats: int, world: World, seeds: Array) -> Probes:
    rng, simulator, expert = np.random.default_rng(seeds), world.simulator.rough(), world.expert
    saved, observations, steps = _roll_in(simulator, pilot(world, seeds), seeds, rng)
    labels = expert.consult(observations, steps)[0]
    tried = _alternatives(simulator.schema.actions, labels)
    shape = (*tried.shape[:2], repeats)
    states, choices, repeat = np.indices(shape).reshape(3, -1)
    futures = training_seeds(rng, len(seeds) * repeats)[states * repeats + repeat]  # the same luck for each action
    returns = np.empty(len(states))
    for cut in chunks(len(states), simulator.width):
        first, begun = tried[states[cut], choices[cut]], steps[states[cut]]
        batch = simulator.restore(saved[states[cut]], futures[cut])
        driver = partial(_deviate, world, first, begun)
        returns[cut] = run_batch(simulator, batch, driver, simulator.horizon - begun).returns
    return Probes(observations, labels, tried, -returns.reshape(shape).mean(axis=2))


def _deviate(world: World, first: Array, begun: Array, observations: Array, episodes: Array, step: int) -> Array:
    if not step:
        return first
    return world.expert.consult(observations, 0 if world.expert.cheap else begun[episodes] + step)[0]


def _roll_in(simulator: Simulator, driver: Driver, seeds: Array, rng: np.random.Generator) -> tuple[Array, ...]:
    """A saved state, its observation and its step for each episode, by reservoir sampling as the episode goes."""
    batch, count = simulator.start(seeds), len(seeds)
    saved, seen, steps = batch.save(np.arange(count)).copy(), batch.observe().copy(), np.zeros(count, dtype=np.int64)
    due = (1 / (1 - rng.random(count))).astype(np.int64)  # the step that next replaces each episode's pick

    def drive(observations: Array, episodes: Array, step: int) -> Array:
        if len(rows := (due.take(episodes) == step).nonzero()[0]):
            picked = episodes.take(rows)
            saved[picked], seen[picked], steps[picked] = batch.save(rows), observations[rows], step
            due[picked] = (step + 1) / (1 - rng.random(len(rows)))
        return driver(observations, episodes, step)

    run_batch(simulator, batch, drive, simulator.horizon)
    return saved, seen, steps


def _alternatives(actions: Actions, labels: Array) -> Array:
    """Every discrete action. For continuous ones, the expert's own, then a step each way along each dimension."""
    if not actions.continuous:
        return np.broadcast_to(actions.choices, (len(labels), len(actions.values)))
    moves = np.diag(actions.span / 2)
    moved = labels[:, None] + np.vstack([np.zeros(len(moves)), moves, -moves])
    return np.asarray(np.clip(moved, actions.low, actions.high), dtype=np.float32)
