"""Writes a run. Every file is replaced in one step."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

from tuil_core.base import files
from tuil_core.base.dataset import Dataset
from tuil_core.base.errors import InputError
from tuil_core.base.schema import Schema
from tuil_core.base.settings import SOURCES, Settings, names_code
from tuil_core.base.version import __version__
from tuil_core.runs.folder import EPISODES, FORMAT, HEAD, LOCK, SAMPLE, delete_run, origin_of, round_file, store
from tuil_core.runs.receipts import write_receipt
from tuil_core.runs.records import EnvRecord, Episode, Result, Round, episodes_to_arrays
from tuil_core.runs.run import Run
from tuil_core.tree import Tree

_SAMPLE_ROWS = 20_000


class RunWriter:
    """Saves a run as it grows, so that whatever has finished outlives a crash."""

    def __init__(self, path: Path, head: dict[str, Any]) -> None:
        self.path, self._head = path, head

    @property
    def has_tree(self) -> bool:
        return self._head["tree"] is not None

    def save_round(self, round_: Round) -> None:
        files.write_json(round_file(self.path, round_.number), round_.to_json())

    def save_sample(self, data: Dataset) -> None:
        files.write_arrays(self.path / SAMPLE, vars(data.thinned(_SAMPLE_ROWS)) | {"costs": None})

    def save_episodes(self, episodes: list[Episode]) -> None:
        files.write_arrays(self.path / EPISODES, episodes_to_arrays(episodes))

    def save_result(self, tree: Tree, result: Result, status: str = "running") -> None:
        self._save(tree=tree.to_json(), result=asdict(result), status=status)

    def save_findings(self, schema: Schema, notes: Sequence[str], environment: EnvRecord | None) -> None:
        """What playing has shown about the inputs. It is written with the next result or status."""
        found = {"schema": schema.to_json(), "notes": list(notes), "environment": environment and asdict(environment)}
        self._head |= found

    def save_status(self, status: str) -> None:
        self._save(status=status)

    def _save(self, **changes: Any) -> None:
        files.write_json(self.path / HEAD, self._head | changes)
        self._head |= changes


@contextmanager
def new_run(
    settings: Settings,
    schema: Schema,
    out: Path | None,
    *,
    env: str,
    expert: tuple[str, str],
    parent: str | None = None,
    receipt: bool = True,
) -> Iterator[RunWriter]:
    """A fresh run folder, locked while it is written. `expert` is a name and a hash. Without a tree it is removed."""
    from filelock import FileLock, Timeout

    head = {
        "format": FORMAT,
        "status": "running",
        "created": datetime.now(UTC).isoformat(),
        "versions": _versions(),
        "settings": settings.to_json(),
        "env": env,
        "expert": {"name": expert[0], "hash": expert[1]},
        "parent": parent,
        "schema": schema.to_json(),
        "result": None,
        "tree": None,
    }
    path = check_out(out) if out else _claim_name(files.slug(f"{env}-{origin_of(settings, parent)}"))
    writer, lock = RunWriter(path, head), FileLock(path / LOCK, blocking=False)
    with files.writing(path):
        path.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout):
            lock.acquire()
    if not lock.is_locked or (path / HEAD).exists():
        raise InputError(f"Another run is using {path}.", "Give each run its own --out.")
    try:
        writer.save_status("running")
        if receipt and (out or names_code(settings)):
            write_receipt(path, settings)
        yield writer
    finally:
        lock.release()
        with suppress(OSError):
            (path / LOCK).unlink(missing_ok=True)
        if not writer.has_tree:
            delete_run(path)


def adopt_run(contents: dict[str, bytes], path: Path, settings: Settings) -> Run:
    """Save a run that was trained elsewhere, whole or not at all, with its inputs where `settings` has them."""
    head, stored = json.loads(contents[HEAD]), settings.to_json()
    head["settings"] |= {name: stored[name] for name in (*SOURCES, "jobs")}
    for name, content in contents.items():
        if name != HEAD and (path / name).resolve().is_relative_to(path):
            files.write_bytes(path / name, content)
    if names_code(settings):
        write_receipt(path, settings, listed=False)
    files.write_json(path / HEAD, head)  # last, since a folder without it is not yet a run
    return Run(path)


def check_out(out: Path) -> Path:
    path = out.expanduser().resolve()
    with files.reading(path, "folder"):
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{out} already holds something, and was left as it is.", "Give --out a new folder.")
    return path


def _claim_name(stem: str) -> Path:
    with files.writing(store()):
        store().mkdir(parents=True, exist_ok=True)
        numbers = (name.removeprefix(f"{stem}-") for name in os.listdir(store()) if name.startswith(f"{stem}-"))
        for number in count(1 + max((int(text) for text in numbers if text.isdecimal()), default=0)):
            with suppress(FileExistsError):
                (path := store() / f"{stem}-{number}").mkdir()
                break
    return path


def _versions() -> dict[str, str]:
    import platform
    from importlib.metadata import version

    libraries = {name: version(name) for name in ("numpy", "gymnasium", "scikit-learn")}
    return {"tuil": __version__, "python": platform.python_version(), **libraries}
