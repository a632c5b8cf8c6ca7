"""Loads the log that a run learns from, and weighs its rows where the objective is return."""

from dataclasses import replace

import numpy as np

from tuil_core.algorithms.advantage import Log, unmarked_episodes
from tuil_core.base.errors import InputError
from tuil_core.base.schema import Schema
from tuil_core.base.settings import Settings
from tuil_core.demos.load import load_recordings
from tuil_core.demos.recordings import Recordings
from tuil_core.demos.request import Request
from tuil_core.tree.text import number
from tuil_core.workflows.configure import algorithm_of


def load_log(settings: Settings, schema: Schema | None) -> Recordings:
    """`schema` is the environment's, if there is one."""
    request = Request(schema, settings.action_column, settings.action_type, settings.features, settings.ignore)
    found = load_recordings(settings.demos, request)
    wanted = settings.objective == "return" and not algorithm_of(settings).needs_env
    if isinstance(found.rewards, InputError):
        if wanted and schema is None:
            raise found.rewards
        return _noted(found, f"{found.rewards.message} Every row counts alike.") if wanted else found
    if found.episodes is None and not wanted:
        return found
    episodes = unmarked_episodes(found.data.observations) if found.episodes is None else found.episodes
    log = Log(found.schema, found.data, episodes, found.rewards)
    if not wanted:
        advice = "This tree copies them all, and --algo bc --objective return learns from the better ones."
        advice = advice if algorithm_of(settings).needs_env else advice.replace("--algo bc ", "")
        return _noted(found, f"{_spread(log)} {advice}") if np.ptp(log.returns) and log.is_mixed else found
    if not np.ptp(log.rewards) and not np.ptp(log.returns):
        if found.episodes is None:
            message = "Every row has the same reward, and nothing marks where episodes end."
            raise InputError(message, "Add an episode or done column, or leave out --objective.", "objective")
        return _noted(found, "Every episode earns the same, so every row counts alike.")
    if not log.by_episodes and not log.explores:
        return _noted(found, "The log shows one way to act in each state, so every row counts alike.")
    if found.episodes is None:
        reading = "separate decisions" if episodes[-1] else "one long episode"
        found = _noted(found, f"Nothing marks episodes. Going by their states, the rows are {reading}.")
    data = log.weighted()
    share = data.weights.sum() ** 2 / np.square(data.weights).sum() / len(data)
    how = f"{_spread(log)} Each was" if log.by_episodes else "Each step was"
    counted = f"which leaves the worth of {share:.0%} of the rows. Agreement is weighted in the same way."
    return _noted(replace(found, data=data), f"{how} weighted by its advantage, {counted}")


def _spread(log: Log) -> str:
    span = f"{number(log.returns.min())} to {number(log.returns.max())}"
    return f"The {len(log.returns):,} episodes differ: they earn {span}, and the better ones act otherwise."


def _noted(recordings: Recordings, note: str) -> Recordings:
    return replace(recordings, notes=[*recordings.notes, note])
