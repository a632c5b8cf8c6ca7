"""Compares an expert with random actions."""

import math
from contextlib import suppress

from tuil_core.base.errors import WorkError
from tuil_core.base.policy import RandomPolicy
from tuil_core.base.seeds import validation_seeds
from tuil_core.base.statistics import CLEARLY_WORSE, Score
from tuil_core.envs.pool import Pool
from tuil_core.envs.rollout import play

_EPISODES = (4, 100)  # the second only if the first leaves a doubt
_SURE = 4  # standard errors


def random_score(pool: Pool, episodes: int) -> Score | None:
    """None where the environment raises on random actions."""
    simulator, seeds = pool.simulator, validation_seeds(0, episodes)
    with suppress(WorkError):
        policy = RandomPolicy(simulator.schema.actions)
        played = play(simulator.approximate(), policy, seeds) if simulator.batched else pool.play(policy, seeds)
        return Score.of(played.returns, played.capped)
    return None


def _leads(expert: Score, chance: Score, standard_errors: float) -> bool:
    return expert.mean - chance.mean > standard_errors * math.hypot(expert.standard_error, chance.standard_error)


def compare_with_chance(pool: Pool, name: str, expert: Score, chance: Score | None = None) -> float | None:
    """Gives the return of random actions, and notes an expert that does no better."""
    if chance is None and (chance := random_score(pool, _EPISODES[0])) and not _leads(expert, chance, _SURE):
        chance = random_score(pool, _EPISODES[1])
    if chance and not _leads(expert, chance, CLEARLY_WORSE):
        pool.simulator.note(
            f"The expert {name} does no better than random actions: {expert.mean:.4g} against {chance.mean:.4g}. "
            "It may have been trained with other wrappers, or on other observations."
        )
    return chance.mean if chance else None
