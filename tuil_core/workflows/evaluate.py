"""A saved tree's return on episodes that nothing was chosen by, or its accuracy on another table."""

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tuil_core.algorithms.common.validation import agreement
from tuil_core.base.errors import InputError
from tuil_core.base.options import flag
from tuil_core.base.policy import Policy
from tuil_core.base.seeds import check_seed, held_out_seeds
from tuil_core.base.settings import OPTIONS, absolute, parse_values
from tuil_core.base.statistics import Score
from tuil_core.envs.pool import Pool
from tuil_core.envs.simulator import Simulator
from tuil_core.runs import Run, RunLike, load_run
from tuil_core.tree.transfer import Transferred
from tuil_core.workflows.confirm import play_confirmed
from tuil_core.workflows.inputs import simulator_of
from tuil_core.workflows.reopen import check_trust, reopen

_EPISODES = 1_000


@dataclass(frozen=True)
class Accuracy:
    """`fidelity` is the share of a table's rows on which the tree takes the logged action."""

    fidelity: float
    rows: int
    notes: list[str]


def evaluate(
    run: RunLike,
    episodes: int | None = None,
    seed: int | None = None,
    *,
    trust: bool = False,
    env: Any = None,
    env_args: Any = None,
    feature_names: Any = None,
    action_names: Any = None,
    demos: Any = None,
    action_column: str | None = None,
    jobs: int | None = None,
) -> Score | Accuracy:
    """Play a run's tree. The episodes reset with `seed`, `seed + 1`, …, or else with the run's test seeds.

    `env` replaces the run's environment, and `env_args` alone change it. The names are for that environment's
    features and actions, where the tree calls them otherwise. With `demos`, it scores the tree on that table instead.
    """
    run = load_run(run, trust=trust)
    changes = parse_values(
        {"env": env, "env_args": env_args, "feature_names": feature_names, "action_names": action_names}
    )
    table = parse_values({"demos": demos, "action_column": action_column})
    if "demos" in table:
        if others := [*changes, *["episodes"] * (episodes is not None), *["seed"] * (seed is not None)]:
            raise InputError(f"{flag(others[0])} does not apply to scoring a table.", "Leave it out, or --demos.")
        return _accuracy(run, table["demos"], table.get("action_column"))
    if table:
        raise InputError("--action-column applies only to a table.", "Leave it out, or give --demos.")
    if run.settings.env is None and "env" not in changes:
        raise InputError(f"The run {run.name} has no environment to play in.", "Give --env, or a table with --demos.")
    episodes = check_episodes(_EPISODES if episodes is None else episodes)
    seeds = held_out_seeds(run.settings.seed, episodes) if seed is None else check_seed(seed) + np.arange(episodes)
    simulator, policy = _changed(run, changes) if changes else (reopen(run), run.tree)
    with closing(Pool(simulator, jobs=jobs)) as pool:
        played = play_confirmed(pool, policy, seeds)
    return Score.of(played.returns, played.capped)


def _changed(run: Run, changes: dict[str, Any]) -> tuple[Simulator, Policy]:
    """The run's simulator with these changes to its settings, and the tree as it acts there."""
    settings, own = replace(run.settings, feature_names=(), action_names=()), run.schema
    if "env" in changes:
        settings, changes = replace(settings, env_args=None), changes | {"env": absolute(changes["env"])}
    else:
        check_trust(run, replace(settings, expert=None))
        changes = changes | {"env_args": {**(settings.env_args or {}), **changes.get("env_args", {})} or None}
    simulator = simulator_of(replace(settings, **changes))
    target = simulator.schema
    plain = not target.scene or not own.scene or target.scene == own.scene  # only a known environment has a scene
    alike = [feature.path for feature in own.features] == [feature.path for feature in target.features]
    in_order = run.settings.env is not None and "feature_names" not in changes and plain and alike
    return simulator, Transferred.of(run.tree, target, in_order=in_order)


def _accuracy(run: Run, demos: Any, action_column: str | None) -> Accuracy:
    from tuil_core.demos.load import load_recordings  # pandas loads only for a log
    from tuil_core.demos.request import Request

    request = Request(run.tree.schema, action_column or run.settings.action_column, learning=False)
    found = load_recordings(demos, request)
    return Accuracy(agreement(run.tree, found.data) or 0.0, len(found.data), found.notes)


def check_episodes(episodes: int) -> int:
    if not 1 <= episodes <= (most := OPTIONS["test_episodes"].high):
        raise InputError(f"--episodes cannot be {episodes}.", f"Give 1 to {most:,}.")
    return episodes
