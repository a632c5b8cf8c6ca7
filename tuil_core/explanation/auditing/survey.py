"""A policy's own episodes, and what a change to that policy earns from the same seeds."""

import math
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.policy import Policy, RandomPolicy
from tuil_core.base.seeds import held_out_seeds
from tuil_core.base.statistics import Score
from tuil_core.envs.pool import Pool
from tuil_core.envs.rollout import Episodes
from tuil_core.explanation.auditing.records import Effect
from tuil_core.tree.region import Region, contains

SIGNIFICANCE = 0.001  # of each test; an audit makes a few dozen
_MATERIAL = 0.025  # of the scale of returns
_RARE = 0.125  # a change in fewer episodes counts as if it touched this share, so that a rare disaster is material
_PART, _BATCHED_PART = (20_000, 150), (60_000, 500)  # most steps and most episodes in one part of a survey
_FEWEST = 8  # episodes
_LOOKS = 3
_SEEDS_A_PART = 10_000


class Played(NamedTuple):
    seeds: Array
    episodes: Episodes

    @property
    def returns(self) -> Array:
        return self.episodes.returns

    def entering(self, region: Region) -> Array:
        """The indices of the episodes that enter a region."""
        steps = self.episodes.steps
        return np.unique(steps.episode[contains(region, steps.observations)])


class Survey:
    """Part 0 of its episodes suggests changes. Only the later parts test them, so that luck is not counted twice."""

    def __init__(self, pool: Pool, policy: Policy, run_seed: int, episode_length: float) -> None:
        self.pool, self.policy, self.run_seed = pool, policy, run_seed
        fast = pool.simulator.batched and not (pool.expert and pool.expert.in_order)
        steps, episodes = _BATCHED_PART if fast else _PART
        self.size = int(np.clip(steps / episode_length, _FEWEST, episodes))
        self._parts: dict[int, Played] = {}
        self._spare = count(_LOOKS + 1)

    def _seeds(self, number: int) -> Array:
        return held_out_seeds(self.run_seed, (number + 1) * _SEEDS_A_PART)[-_SEEDS_A_PART:]

    def fresh_seeds(self) -> Array:
        """Many seeds that nothing has been played from."""
        return self._seeds(next(self._spare))

    def play(self, seeds: Array, policy: Policy | None = None) -> Played:
        return Played(seeds, self.pool.play(policy or self.policy, seeds, record=len(seeds)))

    def part(self, number: int) -> Played:
        if number not in self._parts:
            self._parts[number] = self.play(self._seeds(number)[: self.size * max(1, number)])
        return self._parts[number]

    @cached_property
    def by_chance(self) -> Played:
        """Random actions, from the first seeds of part 0."""
        seeds = self.part(0).seeds[: max(_FEWEST, self.size // 8)]
        return self.play(seeds, RandomPolicy(self.pool.simulator.schema.actions))

    @cached_property
    def level(self) -> float:
        """The return of a good episode: the upper quartile, unless most episodes are far below the best."""
        good, best = np.quantile(self.part(0).returns, [0.75, 0.95]).tolist()
        return float(good if good >= (best + self.by_chance.returns.mean()) / 2 else best)

    @cached_property
    def _flow(self) -> float:
        """All the reward in an episode, plus or minus."""
        return float(np.abs(self.part(0).episodes.steps.rewards).sum() / self.size)

    @property
    def skill(self) -> float:
        """What a good episode earns over random actions."""
        return max(self.level - float(self.by_chance.returns.mean()), 0.1 * self._flow)

    @property
    def material(self) -> float:
        """The least change of return that is worth a finding."""
        return _MATERIAL * min(self.skill, self._flow)

    def promise(self, changed: Policy, region: Region) -> float:
        """A rough gain for each episode, from a few of the worse ones that enter the region."""
        played = self.part(0)
        entering = played.entering(region)
        worse = entering[played.returns[entering] <= played.returns.mean()]
        if not len(tried := worse[: max(4, self.size // 8)]):
            return 0.0
        gains = self.pool.play(changed, played.seeds[tried]).returns - played.returns[tried]
        return float(gains.mean() * len(worse) / self.size)

    def effect(self, changed: Policy, region: Region, instead_of: Policy | None = None) -> Effect:
        """Of a change that acts only within a region. More episodes are played while a gain looks likely."""
        gains, entered, seen = np.zeros(0), 0, 0
        for look in range(1, _LOOKS + 1):
            played = self.part(look)
            entering = played.entering(region)
            entered, seen = entered + len(entering), seen + len(played.seeds)
            if len(tried := entering[: max(_FEWEST, self.size * look**2 // 4)]):
                seeds = played.seeds[tried]
                before = self.pool.play(instead_of, seeds).returns if instead_of else played.returns[tried]
                gains = np.append(gains, self.pool.play(changed, seeds).returns - before)
            effect = self._summed_up(gains, entered / seen)
            if effect.real or effect.mean < effect.error or not effect.material:
                break
        return effect

    def _summed_up(self, gains: Array, share: float) -> Effect:
        from scipy.special import stdtr

        score = Score.of(gains if len(gains) else np.zeros(1))
        error = score.standard_error
        t = abs(score.mean) / error if error else math.inf
        real = bool(score.mean and len(gains) >= _FEWEST and stdtr(len(gains) - 1, -t) < SIGNIFICANCE)
        return Effect(share * score.mean, share * error, real, abs(score.mean) * max(share, _RARE) > self.material)
