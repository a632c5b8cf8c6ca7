"""The files that a cell's environment and expert really read, so that a later study can tell if any has changed."""

import json
import os
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from tuil_core.base import files
from tuil_core.base.settings import Settings, names_code

SOURCES_FILE = "sources.json"
_watching: list[set[str]] = []
_by_code: dict[str, str] = {}  # what users' code has read in this process, with its hash at the time


@cache
def _listen() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watching and not isinstance(arguments[0], int):
            path, _, flags = arguments
            if not flags & (os.O_WRONLY | os.O_RDWR):
                _watching[-1].add(os.path.abspath(os.fsdecode(path)))

    sys.addaudithook(hook)


@contextmanager
def watching(settings: Settings, scratch: Path) -> Iterator[dict[str, str]]:
    """Gives a hash for each file that was read. Python imports a module only once, so earlier cells' count too."""
    _listen()
    _watching.append(opened := set[str]())
    try:
        yield (found := dict[str, str]())
    finally:
        _watching.pop()
    found |= {path: _digest(path) for path in opened if _is_users(path, scratch)}
    if names_code(settings):
        package = str(settings.env).partition(":")[0].partition(".")[0]
        for name, module in list(sys.modules.items()):
            path = vars(module).get("__file__") if hasattr(module, "__dict__") and name != "__main__" else None
            if isinstance(path, str) and (name.partition(".")[0] == package or _is_users(path, scratch)):
                found[path] = found.get(path) or _by_code.get(path) or _digest(path)
        _by_code.update(found)
        found |= _by_code


def unchanged(folder: Path) -> bool:
    """Whether every file that the run in this folder read is still as it was."""
    with suppress(OSError, ValueError):
        recorded = json.loads((folder / SOURCES_FILE).read_bytes())
        return isinstance(recorded, Mapping) and all(_digest(path) == digest for path, digest in recorded.items())
    return False


def _digest(path: str) -> str:
    with suppress(OSError):
        if Path(path).is_file():
            return files.digest(Path(path))
    return "missing"


def _is_users(path: str, scratch: Path) -> bool:
    return not path.endswith(".pyc") and not path.startswith((*_not_users(), str(scratch), str(files.cache_home())))


@cache
def _not_users() -> tuple[str, ...]:
    """Python, its libraries, tuil and the system."""
    engine = Path(__file__).parents[1]
    folders = [*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), site.getusersitepackages()]
    folders += [str(engine), str(engine.with_name("tuil")), "/proc", "/sys", "/dev", "/etc", "/usr/share"]
    return (*(f"{folder}{os.sep}" for folder in folders), os.path.join(tempfile.gettempdir(), "tuil-"))
