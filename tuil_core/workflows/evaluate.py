"""A saved tree's return, on episodes that nothing was chosen by."""

from contextlib import closing
from typing import Any

import numpy as np

from tuil_core.base.errors import InputError
from tuil_core.base.seeds import check_seed, held_out_seeds
from tuil_core.base.settings import OPTIONS
from tuil_core.base.statistics import Score
from tuil_core.envs.pool import Pool
from tuil_core.runs import RunLike, load_run
from tuil_core.workflows.reopen import reopen


def evaluate(
    run: RunLike,
    episodes: int = 1_000,
    seed: int | None = None,
    *,
    trust: bool = False,
    env: Any = None,
    jobs: int | None = None,
) -> Score:
    """Play a run's tree. The episodes reset with `seed`, `seed + 1`, …, or else with the run's test seeds."""
    run = load_run(run, trust=trust)
    check_episodes(episodes)
    seeds = held_out_seeds(run.settings.seed, episodes) if seed is None else check_seed(seed) + np.arange(episodes)
    with closing(Pool(reopen(run, env), jobs=jobs)) as pool:
        played = pool.play(run.tree, seeds)
    return Score.of(played.returns, played.capped)


def check_episodes(episodes: int) -> int:
    if not 1 <= episodes <= (most := OPTIONS["test_episodes"].high):
        raise InputError(f"--episodes cannot be {episodes}.", f"Give 1 to {most:,}.")
    return episodes
