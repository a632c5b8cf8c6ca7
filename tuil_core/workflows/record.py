"""Writes an expert's episodes as a table that `--demos` reads."""

from collections.abc import Generator
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.base import files
from tuil_core.base.errors import InputError
from tuil_core.base.progress import Progress
from tuil_core.base.seeds import training_seeds
from tuil_core.base.settings import Settings
from tuil_core.base.statistics import Score
from tuil_core.demos.recorded import to_table
from tuil_core.envs.horizon import play_whole
from tuil_core.workflows.configure import resolve
from tuil_core.workflows.inputs import load_inputs

MAX_STEPS = 20_000_000


def record(output: str | PathLike[str], episodes: int = 50, *, overwrite: bool = False, **settings: Any) -> Score:
    """Save episodes of the expert as CSV or TSV, and give its score. The keywords are those of `train`."""
    events = record_events(Settings.parse(settings), Path(output), episodes, overwrite=overwrite)
    return next(event for event in events if isinstance(event, Score))


def record_events(
    settings: Settings, output: Path, episodes: int, *, overwrite: bool
) -> Generator[Progress | Score, None, None]:
    if output.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"Recordings cannot be saved as {output.name}.", "Give a name that ends in .csv or .tsv.")
    if settings.env is None or settings.demos:
        raise InputError("Say which environment to record.", "Try --env CartPole-v1.", "env")
    files.check_output(output, overwrite=overwrite)
    with closing((yield from load_inputs(resolve(settings)))) as inputs:
        assert inputs.pool and inputs.expert
        if not 1 <= episodes <= (most := max(1, MAX_STEPS // inputs.pool.simulator.horizon)):
            raise InputError(f"--episodes cannot be {episodes}.", f"Give 1 to {most:,}.")
        yield Progress("Recording", 0)
        played = play_whole(
            inputs.pool, inputs.expert, training_seeds(np.random.default_rng(settings.seed), episodes), episodes
        )
    text = to_table(inputs.schema, played.steps.by_episode(), "\t" if output.suffix.lower() == ".tsv" else ",")
    files.write_output(output, text.encode(), overwrite=overwrite)
    yield Score.of(played.returns, played.capped)
