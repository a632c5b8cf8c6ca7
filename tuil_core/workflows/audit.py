"""What a run's tree shows about its agent, where it does not, and what is wrong with the agent itself."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from tuil_core.base.errors import InputError, printable
from tuil_core.base.progress import Progress, drain
from tuil_core.base.settings import Settings, parse_values
from tuil_core.envs.pool import Pool
from tuil_core.experts.expert import Expert
from tuil_core.experts.load import load_expert
from tuil_core.explanation.auditing.examination import Examined, examine_agent, examine_rows
from tuil_core.explanation.auditing.report import Audit
from tuil_core.explanation.auditing.stability import stability
from tuil_core.runs import Run, RunLike, load_run
from tuil_core.tree import Tree
from tuil_core.workflows.inputs import reading_of
from tuil_core.workflows.reopen import check_trust, reopen, reopen_expert
from tuil_core.workflows.train import one_thread, train_events

_MOST_SEEDS = 50
_ONLY_ROWS = "So this audit reads saved states, and cannot give costs, what the agent depends on, or its failures."
_MEMORY = "The agent needs more than its observation, so only its return shows what it depends on."


def audit(
    run: RunLike, *, seeds: int = 0, trust: bool = False, env: Any = None, expert: Any = None, jobs: int | None = None
) -> Audit:
    """Audit a run. `seeds` trains that many more trees, to show which parts stay the same.

    `env` and `expert` stand in for those that were Python objects.
    """
    events = audit_events(run, seeds=seeds, trust=trust, env=env, expert=expert, jobs=jobs)
    return [event for event in events if isinstance(event, Audit)][-1]


def audit_events(
    run: RunLike, *, seeds: int = 0, trust: bool = False, env: Any = None, expert: Any = None, jobs: int | None = None
) -> Generator[Progress | Audit, None, None]:
    run = load_run(run, trust=trust)
    tree, given = run.tree, parse_values({"env": env, "expert": expert, "jobs": jobs})
    unreplaced: dict[str, Any] = dict.fromkeys([*given, *["env_args"] * ("env" in given)])
    check_trust(run, replace(run.settings, **unreplaced))
    settings = replace(replace(run.settings, jobs=None), **unreplaced | given)
    if not 0 <= seeds <= _MOST_SEEDS:
        raise InputError(f"--seeds cannot be {seeds}.", f"Give 1 to {_MOST_SEEDS}.", "seeds")
    if seeds and (run.parent or not settings.algo):
        message = f"The tree of {run.name} did not come straight from training, so no other seed repeats it."
        raise InputError(message, "Audit the run that it came from." if run.parent else "", "seeds")

    yield Progress("Loading the environment and the agent", 0)
    with one_thread():
        examined, notes = yield from _examine(run, settings, given)
    title = f"Audit of {printable(run.name)} · {run.env_name}"
    found = Audit(run.path, title, run.verdict, tree, *examined[1:], notes=notes)
    if seeds:
        others = yield from _other_trees(settings, seeds)
        found = replace(found, stability=stability(tree, others, examined.states))
    yield found


def _examine(
    run: Run, settings: Settings, given: dict[str, Any]
) -> Generator[Progress, None, tuple[Examined, list[str]]]:
    if settings.env is None or settings.expert is None:
        lacking = "environment" if settings.env is None else "agent to ask"
        return _from_rows(run, f"This run has no {lacking}.")
    try:
        simulator = reopen(run, given.get("env"))
        if "expert" in given:
            expert: Expert = drain(load_expert(given["expert"], simulator, reading_of(settings)))
        else:
            expert = reopen_expert(run, simulator)
    except InputError as error:
        if given.keys() & {"env", "expert"}:
            raise
        return _from_rows(run, str(error))
    with closing(Pool(simulator, expert, settings.jobs)) as pool:
        examined = yield from examine_agent(run.tree, pool, expert, settings.seed)
    return examined, [_MEMORY] * expert.in_order


def _from_rows(run: Run, reason: str) -> tuple[Examined, list[str]]:
    """A log's held-out rows. A run with an environment has too few saved steps, and adds its training states."""
    parts = [(episode.observations, episode.expert_actions) for episode in run.episodes]
    parts = [part for part in parts if part[1] is not None]
    if run.settings.env is not None or not parts:
        parts.append((run.sample.observations, run.sample.labels))
    states, labels = (np.concatenate(column) for column in zip(*parts, strict=True))
    if not len(labels) or not (run.settings.algo or (run.result and run.result.fidelity is not None)):
        raise InputError(f"The run {run.name} has no agent and no recorded actions, so there is nothing to audit.")
    return examine_rows(run.tree, states, labels), [reason, _ONLY_ROWS]


def _other_trees(settings: Settings, count: int) -> Generator[Progress, None, dict[int, Tree]]:
    trees = {}
    with TemporaryDirectory() as folder:
        for done in range(count):
            seed, stage = settings.seed + 1 + done, f"Training from another seed ({done + 1} of {count})"
            with closing(
                train_events(replace(settings, seed=seed), out := Path(folder, str(seed)), listed=False)
            ) as run:
                for event in run:
                    if isinstance(event, Progress):
                        yield Progress(stage, (done + event.fraction) / count)
            trees[seed] = Run(out).tree
    return trees
