"""Loads a saved run's environment and expert again, where that is safe and they still fit."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tuil_core.base.errors import InputError, shell_line
from tuil_core.base.options import to_text
from tuil_core.base.progress import drain
from tuil_core.base.randomness import global_states_kept
from tuil_core.base.settings import BUILT_IN_EXPERTS, Settings, names_code
from tuil_core.envs.horizon import ENDLESS
from tuil_core.envs.making import import_from
from tuil_core.envs.simulator import Simulator
from tuil_core.envs.trial import follows
from tuil_core.experts.expert import Expert
from tuil_core.experts.load import load_expert
from tuil_core.runs import Run
from tuil_core.workflows.inputs import reading_of, simulator_of


def check_trust(run: Run, sources: Settings) -> None:
    if names_code(sources) and not run.trusted:
        named = " ".join(to_text(part) for part in (sources.env, sources.env_args, sources.expert) if part)
        message = f"The run {run.name} was not made here, and it names code to run: {named}."
        raise InputError(message, "Read that code, then pass --trust.")


def no_environment(run: Run) -> InputError:
    return InputError(f"The run {run.name} has no environment to play in.", "Train it with --env.")


def reopen(run: Run, env: Any = None) -> Simulator:
    """The run's simulator. `env` stands in for an environment that was a Python object."""
    if env is None:
        if run.settings.env is None:
            raise no_environment(run)
        check_trust(run, replace(run.settings, expert=None))
        if run.env_record and run.env_record.folder and run.trusted:
            import_from(Path(run.env_record.folder))
    simulator = simulator_of(run.settings if env is None else replace(run.settings, env=env, env_args=None))
    then, now = run.schema, simulator.schema
    shapes = [(len(s.features), len(s.actions.names), s.actions.values) for s in (then, now)]
    if shapes[0] != shapes[1]:
        raise InputError(f"{simulator.name} no longer has the features and actions that {run.name} was trained on.")
    if run.env_record and simulator.open_ended:
        simulator.set_horizon(min(run.env_record.horizon, ENDLESS))
    if env is None and (change := _change(run, simulator)):
        hint = f"Train again, or score the tree there with: tuil evaluate RUN --env {shell_line(run.settings.env)}"
        raise InputError(f"{simulator.name} has changed since {run.name} was trained: {change}.", hint, "env")
    return simulator


@global_states_kept()
def _change(run: Run, simulator: Simulator) -> str:
    """What shows that a user's environment is no longer the one that the run was trained in."""
    if run.env_record is None or not names_code(replace(run.settings, expert=None)):
        return ""
    if simulator.code != run.env_record.code:
        return "its code was edited"
    for episode in run.episodes if simulator.repeats else ():
        saved = episode.seed or 0, episode.observations, episode.actions, episode.rewards
        if not (follows(simulator.reference, *saved) or follows(simulator, *saved)):
            return "it does not repeat the saved episodes"
    return ""


def reopen_expert(run: Run, simulator: Simulator) -> Expert:
    check_trust(run, replace(run.settings, env=None, env_args=None))
    expert = drain(load_expert(run.settings.expert, simulator, reading_of(run.settings)))
    if run.settings.expert not in BUILT_IN_EXPERTS and expert.digest != run.expert_digest:
        raise InputError(f"The expert {expert.name} has changed since {run.name} was trained.")
    return expert
