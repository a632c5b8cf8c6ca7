"""Loading `file.py:name`, the one way in which tuil runs a user's own code."""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Iterable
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


def code_digest(source: Any, classes: Iterable[type]) -> str:
    """A hash of the user's code behind a source and its classes. Comments, and what they never name, do not count."""
    from tuil_core.base.reach import is_user_code

    wanted: dict[Path, set[str]] = {}
    if isinstance(source, str) and (reference := split_reference(source)):
        wanted[reference[0].absolute()] = {reference[1]}
    for kind in filter(is_user_code, classes):
        if (file := Path(getattr(sys.modules.get(kind.__module__), "__file__", None) or "")).suffix == ".py":
            wanted.setdefault(file, set()).add(kind.__qualname__.partition(".")[0])
    texts = sorted(_needed_code(path, names) for path, names in wanted.items() if path.is_file())
    return hashlib.sha256(repr(texts).encode()).hexdigest() if texts else ""


def _needed_code(path: Path, names: set[str]) -> str:
    """The top-level statements that define or change these names, and what those need in turn."""
    statements, needed = ast.parse(path.read_bytes()).body, set[ast.stmt]()
    while found := [item for item in statements if item not in needed and names & _set_by(item)]:
        needed.update(found)
        names = names | {node.id for item in found for node in ast.walk(item) if isinstance(node, ast.Name)}
    return "\n".join(ast.unparse(item) for item in statements if item in needed)


def _set_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test):
        return set()
    changed = (node for node in ast.walk(statement) if isinstance(getattr(node, "ctx", None), ast.Store))
    return {node.id for target in changed for node in ast.walk(target) if isinstance(node, ast.Name)}
