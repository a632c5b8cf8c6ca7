"""Costs-to-go by rollouts: play up to a state, try each action there, and let the expert finish the episode."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from tuil_core.algorithms.common.problem import Problem
from tuil_core.algorithms.common.sampling import FEWEST_EPISODES, RollIn
from tuil_core.base.arrays import Array, chunks
from tuil_core.base.policy import Policy, Step
from tuil_core.base.seeds import in_training, training_seeds
from tuil_core.envs.rollout import run_batch
from tuil_core.envs.simulator import Batch, Simulator
from tuil_core.experts.expert import Expert

_STEPS_A_STATE, _STATES_A_PART = 20, 2_048


class CostsToGo(NamedTuple):
    """For each state: the expert's action, the actions tried (states, K, …) and their costs (states, K)."""

    observations: Array
    labels: Array
    tried: Array
    costs: Array

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def deviates(self) -> Array:
        """Which of the actions tried (states, K) are not the expert's."""
        return np.asarray((self.tried != self.labels[:, None]).reshape(*self.costs.shape, -1).any(axis=2))


def costs_to_go(problem: Problem, roll_in: RollIn, count: int, repeats: int) -> CostsToGo:
    """`count` states, each at a step drawn uniformly from its episode's actual length. A long episode gives several."""
    simulator, sampler = problem.simulator, problem.sampler
    each = int(max(1, min(count // FEWEST_EPISODES, sampler.episode_length / _STEPS_A_STATE)))
    seeds = training_seeds(sampler.rng, math.ceil(count / each))
    parts = [seeds[cut] for cut in chunks(len(seeds), max(1, min(simulator.width, _STATES_A_PART) // each))]
    parts[0] = np.concatenate([parts[0], problem.validator.unplayed(roll_in.tree)])
    lucky = simulator.stochastic or problem.expert.random
    job = partial(_measure, simulator, problem.expert, roll_in.policy, each, repeats if lucky else 1)
    measured, returns = zip(*sampler.pool.map(job, parts), strict=True)
    problem.validator.remember(roll_in.tree, returns[0])
    return CostsToGo(*(column[:count] for column in CostsToGo.join(measured)))


def criticality(values: Array) -> Array:
    """What the worst action loses in each state, from values or costs (states, actions)."""
    return np.asarray(np.ptp(np.asfortranarray(values), axis=1), dtype=np.float64)


def _measure(
    simulator: Simulator, expert: Expert, policy: Policy, each: int, repeats: int, seeds: Array
) -> tuple[CostsToGo, Array]:
    """The costs in `each` states of every training episode, and the return of every episode."""
    rng, batch = np.random.default_rng(seeds), simulator.start(seeds)
    policy.start(seeds)
    picked = _Reservoir(policy, batch, in_training(seeds), each, rng)
    earned = run_batch(simulator, batch, picked, simulator.horizon).returns

    expert.start(seeds)
    labels = expert.consult(picked.observations, picked.steps, simulator.raw_of(picked.saved))[0]
    tried = simulator.schema.actions.alternatives(labels)
    shape = (*tried.shape[:2], repeats)
    states, choices, repeat = np.indices(shape).reshape(3, -1)
    futures = training_seeds(rng, len(labels) * repeats)[states * repeats + repeat]  # the same luck for each action
    simulator, returns = simulator.approximate(), np.empty(len(states))
    for cut in chunks(len(states), simulator.width):
        batch, begun = simulator.restore(picked.saved[states[cut]], futures[cut]), picked.steps[states[cut]]
        deviation = _Deviation(tried[states[cut], choices[cut]], expert, begun)
        returns[cut] = run_batch(simulator, batch, deviation, simulator.horizon - begun).returns
    return CostsToGo(picked.observations, labels, tried, -returns.reshape(shape).mean(axis=2)), earned


class _Reservoir(Policy):
    """Plays a policy, and saves `each` uniformly drawn states of the `sampled` episodes, which come first.

    An episode's length is unknown until it ends. So each pick starts at step 0, and is replaced at a step that is
    drawn ahead, as in reservoir sampling (Vitter, 1985).
    """

    def __init__(self, policy: Policy, batch: Batch, sampled: Array, each: int, rng: np.random.Generator) -> None:
        self.policy, self.batch, self.each, self.rng = policy, batch, each, rng
        rows = np.flatnonzero(sampled)
        self.saved, self.observations = (
            batch.save(rows).repeat(each, axis=0),
            batch.observe()[rows].repeat(each, axis=0),
        )
        self.steps, self.replaced_at = np.zeros(len(self.saved), dtype=np.int64), np.full((len(sampled), each), -1)
        self.replaced_at[rows] = self._next_replacement(0, (len(rows), each))

    def _next_replacement(self, step: int, shape: Any) -> Array:
        return np.asarray((step + 1) / (1 - self.rng.random(shape)))

    def choose(self, step: Step) -> Array:
        rows, slots = (self.replaced_at.take(step.episodes, axis=0) == step.number).nonzero()
        if len(rows):
            picks = step.episodes.take(rows) * self.each + slots
            self.saved[picks], self.observations[picks] = self.batch.save(rows), step.observations[rows]
            self.steps[picks] = step.number
            self.replaced_at.put(picks, self._next_replacement(step.number, len(rows)))
        return self.policy.choose(step)


@dataclass
class _Deviation(Policy):
    """One given action, and then the expert. Each episode was restored at its own step, `begun`."""

    first: Array
    expert: Expert
    begun: Array

    def choose(self, step: Step) -> Array:
        if not step.number:
            return self.first
        steps = 0 if self.expert.cheap else self.begun[step.episodes] + step.number
        return self.expert.consult(step.observations, steps, step.raw)[0]
