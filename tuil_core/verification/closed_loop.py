"""The claim that the return is at least R from every start state."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.seeds import validation_seeds
from tuil_core.envs.pool import Pool
from tuil_core.envs.rollout import Episodes, run_batch
from tuil_core.envs.simulator import Simulator
from tuil_core.runs import Run
from tuil_core.tree import Tree
from tuil_core.tree.text import exact, number
from tuil_core.verification.verdict import Verdict

_ROUNDS, _STARTS, _ELITE = 8, 1_000, 50  # of the search for a bad start


def verify_return(
    run: Run, pool: Pool, play: Callable[[Tree, Array], Episodes], at_least: float, episodes: int | None
) -> Verdict:
    """Every start of a deterministic table is played. Otherwise random starts are, and then ever worse ones."""
    if not math.isfinite(at_least):
        raise InputError(f"--min-return cannot be {at_least}.", "Give a number.", "min_return")
    tree, simulator = run.tree, pool.simulator
    claim = f"the return is at least {at_least:g} from every start state"
    if (starts := simulator.all_starts()) is not None:
        returns = (played := _from(simulator, tree, starts)).returns
        if returns.min() < at_least:
            return _bad_start(claim, tree, starts[returns.argmin()], returns.min())
        if simulator.open_ended and played.capped.any():
            note = "An episode never ends, so it has no return. Train with --max-steps."
            return Verdict(claim, "undecided", [note])
        note = f"All {len(starts):,} start state(s) were played, and nothing is random."
        note += f" The worst return is {number(returns.min())}."
        return Verdict(claim, "proved", [note], figures={"worst_return": float(returns.min())})
    count = episodes or (10_000 if simulator.batched else 300)
    seeds = validation_seeds(run.settings.seed, count)
    returns = play(tree, seeds).returns
    worst, failures = float(returns.min()), int((returns < at_least).sum())
    figures = {"episodes": count, "failures": failures, "worst_return": worst}
    if failures:
        seed = int(seeds[returns.argmin()])
        note = f"{failures:,} of {count:,} episodes fall short. The worst, seed {seed}, earns {number(worst, 6)}."
        return Verdict(claim, "refuted", [note], seed=seed, figures=figures)
    bound = 1 - 0.05 ** (1 / count)
    notes = [f"Only tested, not proved: {count:,} random episodes passed, the worst with {number(worst, 6)}."]
    notes.append(f"With 95% confidence, under {number(100 * bound, 2)}% of episodes fall short.")
    if region := pool.simulator.start_region():
        start, lowest = _worst_start(simulator, tree, *region)
        if lowest < at_least:
            return _bad_start(claim, tree, start, lowest)
        notes.append(f"A search of the start region, corners included, found nothing below {number(lowest, 6)}.")
    return Verdict(claim, "tested", notes, figures=figures | {"failure_bound_95": bound})


def _from(simulator: Simulator, tree: Tree, starts: Array) -> Episodes:
    batch = simulator.place(starts, np.zeros(len(starts), dtype=np.int64))
    return run_batch(simulator, batch, tree, simulator.horizon)


def _bad_start(claim: str, tree: Tree, start: Array, earned: float) -> Verdict:
    values = ", ".join(f"{f.name} = {exact(value)}" for f, value in zip(tree.schema.coordinates, start, strict=True))
    note = f"From {values} the return is {number(earned, 6)}."
    return Verdict(claim, "refuted", [note], start=start.tolist(), figures={"worst_return": float(earned)})


def _worst_start(simulator: Simulator, tree: Tree, low: Array, high: Array) -> tuple[Array, float]:
    """From the corners and edges of the start box, breed the starts with the lowest returns."""
    rng = np.random.default_rng(0)
    inside = [
        np.where(low < high, np.nextafter(edge.astype(np.float32), other.astype(np.float32)), edge)
        for edge, other in ((low, high), (high, low))
    ]
    middle, width = (low + high) / 2, high - low
    corners, shape = list(product(*zip(low, high, strict=True))), (_STARTS, len(low))
    starts = np.vstack([corners, middle + width * rng.uniform(-0.7, 0.7, shape)])
    for generation in range(_ROUNDS):
        starts = np.clip(starts, *inside).astype(np.float32)  # as they are typed back in
        returns = _from(simulator, tree, starts).returns
        elite = starts[np.argsort(returns, kind="stable")[:_ELITE]]
        children = elite.repeat(_STARTS // _ELITE, axis=0) + width * 0.2 * 0.6**generation * rng.normal(size=shape)
        starts = np.vstack([elite, children])
    return elite[0], float(returns.min())
