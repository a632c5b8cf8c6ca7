"""How far the states of real episodes lie from another action, and what sensor noise does to the return."""

import math
from dataclasses import dataclass

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.policy import Policy, Step
from tuil_core.base.seeds import validation_seeds
from tuil_core.base.statistics import Score
from tuil_core.envs.pool import Pool
from tuil_core.runs import Run
from tuil_core.tree import Tree
from tuil_core.tree.distance import Boundaries
from tuil_core.tree.text import number
from tuil_core.verification.verdict import Verdict, state_text

NOISE_LEVELS = (0.0, 0.01, 0.03, 0.1, 0.3, 1.0)
_TRACED, _MOST_STATES, _MOST_OBLIQUE_STATES = 20, 20_000, 1_000


def verify_robustness(run: Run, pool: Pool | None, radius: float | None, episodes: int | None) -> Verdict:
    """Distances and noise are in standard deviations of each feature. `radius` claims that no distance is smaller."""
    if radius is not None and not 0 <= radius < math.inf:
        raise InputError(f"--radius cannot be {radius}.", "Give a number from 0 up.", "radius")
    tree, space, noise = run.tree, run.space, []
    if pool is None:
        states = run.episodes[0].observations if run.episodes else run.sample.observations
    else:
        seeds = validation_seeds(run.settings.seed, episodes or (200 if pool.simulator.batched else 25))
        states = pool.play(tree, seeds[:_TRACED], _TRACED).steps.observations
        scale = np.where([feature.integer for feature in run.schema.features], 0, space.scale)
        for level in NOISE_LEVELS if scale.any() else ():
            score = Score.of(pool.play(_NoisySensors(tree, level * scale), seeds).returns)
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


@dataclass
class _NoisySensors(Policy):
    tree: Tree
    deviations: Array

    def start(self, seeds: Array) -> None:
        self.rng = np.random.default_rng(seeds)

    def choose(self, step: Step) -> Array:
        noise = self.deviations * self.rng.normal(size=step.observations.shape)
        return self.tree.act((step.observations + noise).astype(np.float32))
