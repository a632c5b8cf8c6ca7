"""Loading `file.py:name`, the one way in which tuil runs a user's own code."""

import hashlib
import importlib.util
import sys
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from tuil_core.base.errors import InputError, TuilError, describe, suggest

files_run: dict[str, tuple[Path, bytes]] = {}  # by the name of the module that each became


def split_reference(reference: str) -> tuple[Path, str] | None:
    """The file and the name in `file.py:name`, or None for any other text."""
    if reference.endswith(".py"):
        return Path(reference).expanduser(), ""
    file, _, name = reference.rpartition(":")
    return (Path(file).expanduser(), name) if file.endswith(".py") else None


def load_object(path: Path, name: str, field: str) -> Any:
    if not path.is_file():
        raise InputError(f"There is no file {path}.", "Check the path.", field)
    if not name:
        raise InputError(f"Say which name in {path.name} to use.", f"Write it as {path.name}:name.", field)
    try:
        module = _run_file(path.absolute(), path.read_bytes())
    except TuilError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"Running {path} raised {describe(error)}.", field=field) from error
    if not hasattr(module, name):
        public = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise InputError(f"{path} defines no {name}.", suggest(name, public), field)
    return getattr(module, name)


def run_files(sources: dict[str, tuple[Path, bytes]], pickled: bytes) -> None:
    """Run those of another process's `files_run` that a pickle from it refers to."""
    for name, (path, source) in sources.items():
        if name.encode() in pickled:
            _run_file(path, source)


@lru_cache(maxsize=16)
def _run_file(path: Path, source: bytes) -> ModuleType:
    """Run a file once for each version of it. As under `python file.py`, it can import its neighbours."""
    name = f"_tuil_user_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    files_run[name] = path, source
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(source, path, "exec"), vars(module))
    return module
