"""Finds saved runs: all of them, or one by its name."""

import os
from pathlib import Path

from tuil_core.base.errors import InputError, suggest
from tuil_core.runs.folder import HEAD, store
from tuil_core.runs.receipts import listed_folders
from tuil_core.runs.run import Run

RunLike = str | os.PathLike[str] | Run


def list_runs() -> list[Run]:
    """The saved runs that open, newest first."""
    return scan_runs()[0]


def scan_runs() -> tuple[list[Run], dict[Path, InputError]]:
    """The runs that open, newest first, and the reason for each one that does not."""
    runs, broken = [], {}
    for path in _run_folders():
        try:
            runs.append(Run(path))
        except InputError as error:
            broken[path] = error
    return sorted(runs, key=lambda run: run.created, reverse=True), broken


def load_run(reference: RunLike, *, trust: bool = False) -> Run:
    """A run by its folder, its name in the store, or `latest`. `trust` lets it load the code that it names."""
    if isinstance(reference, Run):
        return Run(reference.path, trust=True) if trust else reference
    text = os.fspath(reference)
    if text == "latest":
        if latest := next((run for run in list_runs() if run.has_tree), None):
            return load_run(latest, trust=trust)
        raise InputError("There are no runs yet.", "Make one with: tuil train --env CartPole-v1")
    given = Path(text).expanduser()
    for path in (given.parent if given.name == HEAD else given, store() / text):
        if os.path.isfile(path / HEAD):
            return Run(path.resolve(), trust=trust)
    folders = {path.name: path for path in _run_folders()}
    if text in folders:
        return Run(folders[text], trust=trust)
    if os.path.isdir(given):
        raise InputError(f"{text} is not a run: it has no {HEAD}.", "See the saved ones with: tuil runs")
    raise InputError(f"There is no run {text!r}.", suggest(text, ["latest", *folders]))


def _run_folders() -> list[Path]:
    """The folders in the store, and those that this user saved elsewhere with `out`."""
    folders = {*store().glob("*"), *listed_folders()}
    return sorted((path for path in folders if path.is_absolute() and os.path.isfile(path / HEAD)), key=str)
