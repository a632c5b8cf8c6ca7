"""Where tuil keeps its data, and how it reads and writes files without losing any."""

import hashlib
import io
import json
import os
import pickle
import re
import shutil
import time
import tomllib
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs

from tuil_core.base.errors import InputError, WorkError, describe

MAX_TEXT_BYTES = 64 * 2**20
MAX_ARRAY_BYTES = 2 * 2**30
_REPLACE_TRIES = 50
_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
    *(EOFError, RecursionError, MemoryError, NotImplementedError, zipfile.BadZipFile, zlib.error),
    pickle.UnpicklingError,
)


class WriteError(WorkError):
    """A file could not be written."""


def data_home() -> Path:
    return Path(os.environ.get("TUIL_HOME") or platformdirs.user_data_dir("tuil")).expanduser().absolute()


def cache_home() -> Path:
    return data_home() / "cache" if os.environ.get("TUIL_HOME") else Path(platformdirs.user_cache_dir("tuil"))


def slug(text: str, most: int = 60) -> str:
    """Text as a safe name for a folder."""
    return re.sub(r"\W+", "-", text.lower()).strip("-")[:most]


@contextmanager
def reading(path: Path, what: str, hint: str = "") -> Iterator[None]:
    """Turn whatever goes wrong while a file is read and decoded into one message that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.", "Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text.", "Save it again with the UTF-8 encoding.") from error
    except _DAMAGE as error:
        raise InputError(f"{path} is not a readable {what} ({describe(error)}).", hint) from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = "Free some space, or choose a folder that you can write to (TUIL_HOME moves the run store)."
        raise WriteError(f"Cannot write {path}: {error.strerror or error}.", hint) from error


def check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{path} holds {size / 2**20:,.0f} MB, and the limit is {limit / 2**20:,.0f} MB.")


def within(path: Path) -> list[Path]:
    """A file itself, or every file below a folder."""
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_text(path: Path) -> str:
    check_size(path, path.stat().st_size, MAX_TEXT_BYTES)
    return path.read_text(encoding="utf-8-sig")


def read_toml(path: Path) -> dict[str, Any]:
    with reading(path, "TOML file"):
        return tomllib.loads(read_text(path))


def read_arrays(path: Path, names: tuple[str, ...] | None = None) -> dict[str, Any]:
    """The arrays of an npz file, or those of `names` that it has. Nothing is unpickled."""
    import numpy as np

    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(entry.file_size for entry in archive.infolist()), MAX_ARRAY_BYTES)
    with np.load(path, allow_pickle=False) as arrays:
        return {name: arrays[name] for name in arrays.files if names is None or name in names}


def write_bytes(path: Path, content: bytes) -> None:
    """Replace a file in one step: a reader finds the old content or the new, never a part. It keeps its mode."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    with writing(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(path, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            _replace(draft, path)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            raise


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while another process is reading the old file, so that is waited out."""
    for _ in range(_REPLACE_TRIES):
        with suppress(PermissionError):
            return os.replace(draft, path)
        time.sleep(0.02)
    return os.replace(draft, path)


def check_output(path: Path, *, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder.", "Give the name of a file.")
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} already exists.", "Choose another name, or pass --force to replace it.")


def write_output(path: Path, content: bytes, *, overwrite: bool = False) -> None:
    """Write a file that the user asked for, and leave an existing one alone unless told otherwise."""
    check_output(path, overwrite=overwrite)
    if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        with writing(path):
            path.write_bytes(content)
    else:
        write_bytes(path.resolve(), content)


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, json.dumps(value, allow_nan=False).encode())


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    import numpy as np

    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **{name: array for name, array in arrays.items() if array is not None})
    write_bytes(path, buffer.getvalue())
