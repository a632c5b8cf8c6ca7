"""Trains one cell wherever it lands. Its inputs and its finished run travel as bytes, so no disk is shared."""

import importlib
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from tuil_core import files
from tuil_core.errors import TuilError, describe
from tuil_core.settings import Settings
from tuil_core.study.plan import input_files
from tuil_core.task import drain
from tuil_core.training import train_events

Folder = dict[str, bytes]  # contents by relative path
Luggage = tuple[dict[str, str], Folder]  # each source setting with its file's relative path, and the files


def pack(values: dict[str, Any]) -> Luggage:
    """A run's input files, each under a folder that keeps its own folder's name."""
    sources, contents, paths = dict[str, str](), dict[str, bytes](), input_files(values)
    for name, path in paths.items():
        place = f"{name}/{path.parent.name or 'root'}/{path.name}"
        if name == "statistics":
            place = f"{sources['expert'].rpartition('/')[0]}/vecnormalize.pkl"
        else:
            sources[name] = place + values[name].removeprefix(str(path))
        with files.reading(path, "input"):
            contents |= {
                Path(place, file.relative_to(path)).as_posix(): file.read_bytes() for file in files.within(path)
            }
    return sources, contents


def train_cell(values: dict[str, Any], luggage: Luggage | None = None) -> Folder | str:
    """The run's files, or the reason why there are none."""
    importlib.import_module("sklearn.tree")  # before the clock starts, so that a worker's first run costs no more
    try:
        with tempfile.TemporaryDirectory(prefix="tuil-") as scratch:
            out, (sources, contents) = Path(scratch, "run"), luggage or ({}, {})
            for name, content in contents.items():
                files.write_bytes(Path(scratch, name), content)
            moved: dict[str, Any] = {name: str(Path(scratch, place)) for name, place in sources.items()}
            with closing(train_events(replace(Settings(**values | moved), jobs=1), out, listed=False)) as events:
                drain(events)
            return {file.relative_to(out).as_posix(): file.read_bytes() for file in files.within(out)}
    except (Exception, SystemExit) as error:
        return str(error) if isinstance(error, TuilError) else describe(error)
