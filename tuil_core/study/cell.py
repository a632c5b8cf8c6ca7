"""Trains one cell wherever it lands. Its inputs and its finished run travel as bytes, so no disk is shared."""

import importlib
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from tuil_core.base import files
from tuil_core.base.errors import TuilError, describe
from tuil_core.base.progress import drain
from tuil_core.base.settings import Settings
from tuil_core.experts.load import side_files
from tuil_core.study.plan import input_files
from tuil_core.study.sources import SOURCES_FILE, watching
from tuil_core.workflows.train import train_events

Folder = dict[str, bytes]  # contents by relative path
InputFiles = tuple[dict[str, str], Folder]  # each source setting with its file's relative path, and the files


def pack(values: dict[str, Any]) -> InputFiles:
    """A run's input files, each under a folder that keeps its own folder's name."""
    sources, contents, paths = dict[str, str](), dict[str, bytes](), input_files(values)
    for name, path in paths.items():
        index = f"{name}/{path.parent.name or 'root'}/{path.name}"
        sources[name] = index + values[name].removeprefix(str(path))
        with files.reading(path, "input"):
            for file in (*files.within(path), *(side_files(path) if name == "expert" else ())):
                contents[(Path(index).parent / file.relative_to(path.parent)).as_posix()] = file.read_bytes()
    return sources, contents


def train_cell(values: dict[str, Any], sent: InputFiles | None = None) -> Folder | str:
    """The run's files, or the reason why there are none."""
    importlib.import_module("sklearn.tree")  # before the clock starts, so that a worker's first run costs no more
    try:
        with tempfile.TemporaryDirectory(prefix="tuil-") as scratch:
            out, (sources, contents) = Path(scratch, "run"), sent or ({}, {})
            for name, content in contents.items():
                files.write_bytes(Path(scratch, name), content)
            moved: dict[str, Any] = {name: str(Path(scratch, index)) for name, index in sources.items()}
            settings = replace(Settings(**values | moved), jobs=1)
            with (
                watching(settings, Path(scratch)) as read,
                closing(train_events(settings, out, listed=False)) as events,
            ):
                drain(events)
            files.write_json(out / SOURCES_FILE, read)
            return {file.relative_to(out).as_posix(): file.read_bytes() for file in files.within(out)}
    except (Exception, SystemExit) as error:
        return str(error) if isinstance(error, TuilError) else describe(error)
