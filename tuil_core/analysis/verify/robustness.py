"""How far the states of real episodes lie from another action, and what sensor noise does to the return."""

import math
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from tuil_core.analysis.distance import Boundaries
from tuil_core.analysis.evaluation import check_episodes
from tuil_core.analysis.reopen import reopen
from tuil_core.analysis.space import Space
from tuil_core.analysis.verify.verdict import Verdict, state_text
from tuil_core.errors import InputError
from tuil_core.rollout import Driver, validation_seeds
from tuil_core.runs import Run
from tuil_core.schema import Array
from tuil_core.scores import Score
from tuil_core.tree import Tree
from tuil_core.tree.text import number
from tuil_core.workers import Workers, World, by

NOISE_LEVELS = (0.0, 0.01, 0.03, 0.1, 0.3, 1.0)
_TRACED, _MOST_STATES, _MOST_OBLIQUE_STATES = 20, 20_000, 1_000


def verify_robustness(run: Run, radius: float | None, episodes: int | None, env: Any) -> Verdict:
    """Distances and noise are in standard deviations of each feature. `radius` claims that no distance is smaller."""
    if radius is not None and not 0 <= radius < math.inf:
        raise InputError(f"--radius cannot be {radius}.", "Give a number from 0 up.", "radius")
    tree, space, noise = run.tree, Space.of(run), []
    if run.settings.env is None and env is None:
        states = run.episodes[0].observations if run.episodes else run.sample.observations
    else:
        with closing(Workers(World(simulator := reopen(run, env)))) as workers:
            count = check_episodes(episodes) if episodes is not None else 200 if simulator.batched else 25
            seeds = validation_seeds(run.settings.seed, count)
            states = workers.play(by(tree.drive), seeds[:_TRACED], _TRACED).steps.observations
            scale = np.where([feature.integer for feature in run.schema.features], 0, space.scale)
            for level in NOISE_LEVELS if scale.any() else ():
                score = Score.of(workers.play(partial(_noisy, tree, level * scale), seeds).returns)
                noise.append({"noise": level, "mean_return": score.mean, "std_return": score.std})
    boundaries = Boundaries(tree, space)
    most = _MOST_OBLIQUE_STATES if any(boundaries.sums) else _MOST_STATES
    states = states[np.random.default_rng(0).permutation(len(states))[:most]]
    distances = boundaries.distances(states)
    least, low, median = np.quantile(distances, [0, 0.05, 0.5], method="lower").tolist()
    notes = [f"Exact distance to another action in {len(states):,} visited states, in standard deviations:"]
    notes.append(f"least {number(least, 3)}, 5th percentile {number(low, 3)}, median {number(median, 3)}.")
    notes += [
        f"Return with sensor noise of {row['noise']:g} SD: {row['mean_return']:.1f} ± {row['std_return']:.1f}"
        for row in noise
    ]
    summary = {
        name: value if math.isfinite(value) else None
        for name, value in (("least", least), ("p5", low), ("median", median))
    }
    figures = {"states": len(states), **summary, "noise": noise}
    if radius is None:
        return Verdict("robustness", "measured", notes, figures=figures)
    claim = f"no change below {radius:g} standard deviations alters the action"
    if least >= radius:
        return Verdict(claim, "tested", notes, figures=figures)
    state = states[distances.argmin()]
    note = f"{(distances < radius).mean():.1%} of them are closer. The closest is {state_text(run.schema, state)}."
    return Verdict(claim, "refuted", [*notes[:2], note, *notes[2:]], state.tolist(), figures=figures)


def _noisy(tree: Tree, deviations: Array, world: World, seeds: Array) -> Driver:
    rng = np.random.default_rng(seeds)
    return lambda seen, episodes, step: tree.act((seen + deviations * rng.normal(size=seen.shape)).astype(np.float32))
