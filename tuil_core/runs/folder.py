"""A run's folder: the names of its files, its lock, and where it lives."""

import shutil
from contextlib import suppress
from pathlib import Path

from tuil_core.base import files
from tuil_core.base.settings import Settings

FORMAT = 1
HEAD, LOCK, SAMPLE, EPISODES, ROUNDS = "run.json", "training.lock", "sample.npz", "episodes.npz", "rounds"


def store() -> Path:
    return (files.data_home() / "runs").resolve()


def round_file(folder: Path, number: int) -> Path:
    return folder / ROUNDS / f"{number:05}.json"


def origin_of(settings: Settings, parent: str | None) -> str:
    return "edit" if parent else settings.algo or "imported"


def delete_run(path: Path) -> None:
    """Remove a run's own files. Its folder stays if it holds anything else."""
    with files.writing(path):
        for own in (HEAD, SAMPLE, EPISODES, LOCK):
            for file in (path / own, *path.glob(f".{own}.*.tmp")):
                file.unlink(missing_ok=True)
    shutil.rmtree(path / ROUNDS, ignore_errors=True)
    with suppress(OSError):
        path.rmdir()


def is_locked(path: Path) -> bool:
    from filelock import FileLock, Timeout

    if not (path / LOCK).is_file() or (path / LOCK).is_symlink():
        return False
    try:
        with FileLock(path / LOCK, blocking=False):
            return False
    except OSError as error:
        return isinstance(error, Timeout)
