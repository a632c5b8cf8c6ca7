"""The run store. A run is a folder of JSON and plain arrays, and every file in it is replaced in one step."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Union

import numpy as np

from tuil_core import files
from tuil_core.errors import InputError, printable, suggest
from tuil_core.fitting.data import Dataset
from tuil_core.records import Episode, FrontierPoint, Result, Round, episodes_from_arrays, episodes_to_arrays
from tuil_core.schema import Schema
from tuil_core.settings import Settings, names_code
from tuil_core.tree import Tree
from tuil_core.tree.stats import NodeStats, node_stats
from tuil_core.version import __version__

FORMAT = 1
RunLike = Union[str, os.PathLike[str], "Run"]
SAMPLE_ROWS = 20_000
_HEAD, _LOCK, _SAMPLE, _EPISODES, _ROUNDS = "run.json", "training.lock", "sample.npz", "episodes.npz", "rounds"
_NAME = re.compile(r"\w[\w.+ -]{0,99}(?<![. ])")
_TRAIN_AGAIN = "Restore it from a copy, or train again."


class Run:
    """A saved run. Only its head is read at first, and the rest when it is asked for."""

    def __init__(self, path: Path, *, trust: bool = False) -> None:
        self.path, self._trust = path, trust
        with self._reading(_HEAD):
            self._head = head = json.loads(files.read_text(path / _HEAD))
            if head["format"] > FORMAT:
                raise InputError(f"{path} was saved by a newer tuil, in format {head['format']}.", "Upgrade tuil.")
            self.created = datetime.fromisoformat(head["created"]).astimezone(UTC)
            self.settings = Settings.parse(head["settings"])
            self.env_name, self.expert_name = printable(head["env"]), printable(head["expert"]["name"])
            self.parent: str | None = head["parent"] and printable(head["parent"])
            self.result: Result | None = head["result"] and Result.from_json(head["result"])
            self.status = printable(head["status"])
        if self.status == "running" and not _is_locked(path):
            self.status = "interrupted"

    def __repr__(self) -> str:
        return f"<Run {self.name}>"

    def _reading(self, name: str) -> Any:
        return files.reading(self.path / name, "part of a run", _TRAIN_AGAIN)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def origin(self) -> str:
        """How its tree was made."""
        return _origin(self.settings, self.parent)

    @property
    def has_tree(self) -> bool:
        return self.result is not None

    @cached_property
    def schema(self) -> Schema:
        with self._reading(_HEAD):
            return Schema.from_json(self._head["schema"])

    @cached_property
    def tree(self) -> Tree:
        if not self.has_tree:
            raise InputError(f"The run {self.name} has no tree: it is {self.status} and has not finished a round.")
        with self._reading(_HEAD):
            return Tree.from_json(self.schema, self._head["tree"])

    @cached_property
    def rounds(self) -> list[Round]:
        return [self._round(path) for path in self._round_files()]

    @property
    def round_count(self) -> int:
        return len(self._round_files())

    def _round_files(self) -> list[Path]:
        return sorted((self.path / _ROUNDS).glob("[0-9]*.json"))

    def _round(self, path: Path) -> Round:
        with self._reading(f"{_ROUNDS}/{path.name}"):
            return Round.from_json(self.schema, json.loads(files.read_text(path)))

    @cached_property
    def sample(self) -> Dataset:
        """Labelled states from training. There are none for a tree that came without data."""
        schema = self.schema
        with self._reading(_SAMPLE):
            if not (self.path / _SAMPLE).exists():
                return Dataset.empty(schema)
            arrays = files.read_arrays(self.path / _SAMPLE)
            observations, labels = schema.check(arrays["observations"], arrays["labels"])
            return Dataset(observations, labels, arrays["weights"].astype(np.float64).reshape(len(labels)))

    @cached_property
    def episodes(self) -> list[Episode]:
        """A few episodes of the final tree, which can be stepped through without the environment."""
        with self._reading(_EPISODES):
            path = self.path / _EPISODES
            return episodes_from_arrays(self.schema, files.read_arrays(path)) if path.exists() else []

    @property
    def frontier(self) -> tuple[FrontierPoint, ...]:
        """The best tree of each size that `auto` tested. Any other run has only its own."""
        _, result = self.tree, self.result
        assert result is not None
        return result.frontier or (FrontierPoint(result.round, result.nodes, result.score, result.fidelity),)

    def tree_of(self, number: int) -> Tree:
        """The tree of one round."""
        return self._round(self.path / _ROUNDS / f"{number:05}.json").tree

    def stats(self, tree: Tree | None = None) -> NodeStats:
        return node_stats(tree or self.tree, self.sample.observations, self.sample.labels, self.sample.weights)

    @property
    def trusted(self) -> bool:
        """Whether its environment and expert may be loaded: it names no code, or this user made it here."""
        return self._trust or not names_code(self.settings) or _receipt(self.path, self.settings).exists()

    @property
    def expert_digest(self) -> str:
        return str(self._head["expert"].get("hash", ""))

    def summary(self) -> dict[str, Any]:
        """The run's figures as flat JSON values, with null where one does not apply."""
        return {
            "run": str(self.path),
            "name": self.name,
            "status": self.status,
            "created": self.created.isoformat(),
            "env": self.settings.to_json()["env"],
            "expert": self.expert_name or None,
            "algo": self.origin,
            "seed": self.settings.seed,
            "parent": self.parent,
            **Result.flatten(self.result),
        }

    def rename(self, name: str) -> "Run":
        if not _NAME.fullmatch(name) or name == "latest":
            raise InputError(f"A run cannot be called {name!r}.", "Use letters, digits, spaces, '.', '-' and '_'.")
        target = self.path.with_name(name)
        if target == self.path:
            return self
        if os.path.lexists(target):
            raise InputError(f"There already is a run called {name}.", "Choose another name.")
        self._check_idle()
        receipt = _receipt(self.path, self.settings)
        with files.writing(target):
            self.path.rename(target)
            if receipt.exists():
                _write_receipt(target, self.settings)
                receipt.unlink()
        return Run(target, trust=self._trust)

    def delete(self) -> None:
        self._check_idle()
        delete_run(self.path)
        with suppress(OSError):
            _receipt(self.path, self.settings).unlink()

    def _check_idle(self) -> None:
        if self.status == "running":
            raise InputError(f"{self.name} is still training.", "Stop it first.")


class RunWriter:
    """Saves a run as it grows, so that whatever has finished outlives a crash."""

    def __init__(self, path: Path, head: dict[str, Any]) -> None:
        self.path, self._head = path, head

    def save_round(self, round_: Round) -> None:
        files.write_json(self.path / _ROUNDS / f"{round_.number:05}.json", round_.to_json())

    def save_sample(self, data: Dataset) -> None:
        files.write_arrays(self.path / _SAMPLE, vars(data.thinned(SAMPLE_ROWS)) | {"costs": None})

    def save_episodes(self, episodes: list[Episode]) -> None:
        files.write_arrays(self.path / _EPISODES, episodes_to_arrays(episodes))

    def save_result(self, tree: Tree, result: Result, status: str = "running") -> None:
        self._save(tree=tree.to_json(), result=asdict(result), status=status)

    def save_status(self, status: str) -> None:
        self._save(status=status)

    def _save(self, **changes: Any) -> None:
        files.write_json(self.path / _HEAD, self._head | changes)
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
    path = check_out(out) if out else _claim_name(f"{env}-{_origin(settings, parent)}")
    writer, lock = RunWriter(path, head), FileLock(path / _LOCK, blocking=False)
    with files.writing(path):
        path.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout):
            lock.acquire()
    if not lock.is_locked or (path / _HEAD).exists():
        raise InputError(f"Another run is using {path}.", "Give each run its own --out.")
    try:
        writer.save_status("running")
        if receipt and (out or names_code(settings)):
            _write_receipt(path, settings)
        yield writer
    finally:
        lock.release()
        with suppress(OSError):
            (path / _LOCK).unlink(missing_ok=True)
        if writer._head["tree"] is None:
            delete_run(path)


def adopt_run(contents: dict[str, bytes], path: Path, settings: Settings) -> Run:
    """Save a run that was trained elsewhere, whole or not at all, with its inputs where `settings` has them."""
    head, stored = json.loads(contents[_HEAD]), settings.to_json()
    head["settings"] |= {name: stored[name] for name in ("env", "expert", "vecnormalize", "demos", "jobs")}
    for name, content in contents.items():
        if name != _HEAD and (path / name).resolve().is_relative_to(path):
            files.write_bytes(path / name, content)
    if names_code(settings):
        _write_receipt(path, settings, listed=False)
    files.write_json(path / _HEAD, head)  # last, since a folder without it is not yet a run
    return Run(path)


def _origin(settings: Settings, parent: str | None) -> str:
    return "edit" if parent else settings.algo or "imported"


def check_out(out: Path) -> Path:
    path = out.expanduser().resolve()
    with files.reading(path, "folder"):
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{out} already holds something, and was left as it is.", "Give --out a new folder.")
    return path


def delete_run(path: Path) -> None:
    """Remove a run's own files. Its folder stays if it holds anything else."""
    with files.writing(path):
        for own in (_HEAD, _SAMPLE, _EPISODES, _LOCK):
            for file in (path / own, *path.glob(f".{own}.*.tmp")):
                file.unlink(missing_ok=True)
    shutil.rmtree(path / _ROUNDS, ignore_errors=True)
    with suppress(OSError):
        path.rmdir()


def store() -> Path:
    return (files.data_home() / "runs").resolve()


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
    for path in (given.parent if given.name == _HEAD else given, store() / text):
        if os.path.isfile(path / _HEAD):
            return Run(path.resolve(), trust=trust)
    folders = {path.name: path for path in _run_folders()}
    if text in folders:
        return Run(folders[text], trust=trust)
    if os.path.isdir(given):
        raise InputError(f"{text} is not a run: it has no {_HEAD}.", "See the saved ones with: tuil runs")
    raise InputError(f"There is no run {text!r}.", suggest(text, ["latest", *folders]))


def _run_folders() -> list[Path]:
    """The folders in the store, and those that this user saved elsewhere with `out`."""
    folders = set(store().glob("*"))
    for receipt in (files.data_home() / "receipts").glob("*.path"):
        with suppress(OSError):
            folders.add(Path(os.fsdecode(receipt.read_bytes())))
    return sorted(path for path in folders if path.is_absolute() and os.path.isfile(path / _HEAD))


def _receipt(path: Path, settings: Settings) -> Path:
    """The file, outside the run, that records that this user made it at this place with these sources."""
    stored = settings.to_json()
    key = json.dumps([str(path), stored["env"], stored["expert"], stored["env_args"]])
    return files.data_home() / "receipts" / f"{hashlib.sha256(key.encode()).hexdigest()}.path"


def _write_receipt(path: Path, settings: Settings, *, listed: bool = True) -> None:
    with suppress(files.WriteError):  # a run outside a read-only home is still a run
        files.write_bytes(_receipt(path, settings), os.fsencode(path) * listed)


def _claim_name(stem: str) -> Path:
    stem = re.sub(r"\W+", "-", stem.lower()).strip("-")[:60]
    with files.writing(store()):
        store().mkdir(parents=True, exist_ok=True)
        numbers = (name.removeprefix(f"{stem}-") for name in os.listdir(store()) if name.startswith(f"{stem}-"))
        for number in count(1 + max((int(text) for text in numbers if text.isdecimal()), default=0)):
            with suppress(FileExistsError):
                (path := store() / f"{stem}-{number}").mkdir()
                break
    return path


def _is_locked(path: Path) -> bool:
    from filelock import FileLock, Timeout

    if not (path / _LOCK).is_file() or (path / _LOCK).is_symlink():
        return False
    try:
        with FileLock(path / _LOCK, blocking=False):
            return False
    except OSError as error:
        return isinstance(error, Timeout)


def _versions() -> dict[str, str]:
    import platform
    from importlib.metadata import version

    libraries = {name: version(name) for name in ("numpy", "gymnasium", "scikit-learn")}
    return {"tuil": __version__, "python": platform.python_version(), **libraries}
