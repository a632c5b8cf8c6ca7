"""Costs-to-go by rollouts: drive to a state, try each action there, and let the expert finish the episode."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from tuil_core.algorithms.roll_in import RollIn
from tuil_core.envs.base import Simulator
from tuil_core.rollout import Driver, chunks, in_training, run_batch, training_seeds
from tuil_core.schema import Actions, Array
from tuil_core.task import FEWEST_EPISODES, Task
from tuil_core.workers import Pilot, World

_STEPS_A_STATE, _STATES_A_PART = 20, 2_048


class Probes(NamedTuple):
    """For each state: the expert's action, the actions tried (states, K, …) and their costs (states, K)."""

    observations: Array
    labels: Array
    tried: Array
    costs: Array


def costs_to_go(task: Task, roll_in: RollIn, count: int) -> Probes:
    """`count` states, each at a step drawn uniformly from its episode's actual length. A long episode gives several."""
    simulator, riders = task.simulator, task.riders(roll_in.tree)
    each = int(max(1, min(count // FEWEST_EPISODES, task.episode_length / _STEPS_A_STATE)))
    seeds = training_seeds(task.rng, math.ceil(count / each))
    parts = [seeds[cut] for cut in chunks(len(seeds), max(1, min(simulator.width, _STATES_A_PART) // each))]
    parts[0] = np.concatenate([parts[0], riders])
    repeats = task.settings.cost_rollouts if simulator.stochastic else 1
    probes, returns = zip(*task.workers.map(partial(_probe, roll_in.pilot, each, repeats), parts), strict=True)
    task.keep_returns(roll_in.tree, riders, returns[0])
    return Probes(*(np.concatenate(column)[:count] for column in zip(*probes, strict=True)))


def _probe(pilot: Pilot, each: int, repeats: int, world: World, seeds: Array) -> tuple[Probes, Array]:
    """`each` probes for every training seed, and the return of every seed's own episode."""
    rng, simulator, expert = np.random.default_rng(seeds), world.simulator.rough(), world.expert
    saved, observations, steps, earned = _roll_in(world.simulator, pilot(world, seeds), seeds, each, rng)
    labels = expert.consult(observations, steps)[0]
    tried = _alternatives(simulator.schema.actions, labels)
    shape = (*tried.shape[:2], repeats)
    states, choices, repeat = np.indices(shape).reshape(3, -1)
    futures = training_seeds(rng, len(steps) * repeats)[states * repeats + repeat]  # the same luck for each action
    returns = np.empty(len(states))
    for cut in chunks(len(states), simulator.width):
        first, begun = tried[states[cut], choices[cut]], steps[states[cut]]
        batch = simulator.restore(saved[states[cut]], futures[cut])
        driver = partial(_deviate, world, first, begun)
        returns[cut] = run_batch(simulator, batch, driver, simulator.horizon - begun).returns
    return Probes(observations, labels, tried, -returns.reshape(shape).mean(axis=2)), earned


def _deviate(world: World, first: Array, begun: Array, observations: Array, episodes: Array, step: int) -> Array:
    if not step:
        return first
    return world.expert.consult(observations, 0 if world.expert.cheap else begun[episodes] + step)[0]


def _roll_in(
    simulator: Simulator, driver: Driver, seeds: Array, each: int, rng: np.random.Generator
) -> tuple[Array, ...]:
    """Saved states, with their observations and steps, by reservoir sampling. Then the episodes' returns."""
    batch, sampled = simulator.start(seeds), np.flatnonzero(in_training(seeds))  # these come first
    saved, seen = batch.save(sampled).repeat(each, axis=0), batch.observe()[sampled].repeat(each, axis=0)
    steps = np.zeros(len(saved), dtype=np.int64)
    due = np.full((len(seeds), each), -1)  # the step that next replaces each pick
    due[sampled] = 1 / (1 - rng.random((len(sampled), each)))

    def drive(observations: Array, episodes: Array, step: int) -> Array:
        rows, slots = (due.take(episodes, axis=0) == step).nonzero()
        if len(rows):
            picks = episodes.take(rows) * each + slots
            saved[picks], seen[picks], steps[picks] = batch.save(rows), observations[rows], step
            due.put(picks, (step + 1) / (1 - rng.random(len(rows))))
        return driver(observations, episodes, step)

    return saved, seen, steps, run_batch(simulator, batch, drive, simulator.horizon).returns


def _alternatives(actions: Actions, labels: Array) -> Array:
    """Every discrete action. For continuous ones, the expert's own, then a step each way along each dimension."""
    if not actions.continuous:
        return np.broadcast_to(actions.choices, (len(labels), len(actions.values)))
    moves = np.diag(actions.span / 2)
    moved = labels[:, None] + np.vstack([np.zeros(len(moves)), moves, -moves])
    return np.asarray(np.clip(moved, actions.low, actions.high), dtype=np.float32)
