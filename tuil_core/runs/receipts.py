"""Files outside a run that record that this user made it: they list it, and let it load its code."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tuil_core.base import files
from tuil_core.base.settings import Settings


def receipt_of(path: Path, settings: Settings) -> Path:
    """It holds only for this place and these sources."""
    stored = settings.to_json()
    key = json.dumps([str(path), stored["env"], stored["expert"], stored["env_args"]])
    return _home() / f"{hashlib.sha256(key.encode()).hexdigest()}.path"


def write_receipt(path: Path, settings: Settings, *, listed: bool = True) -> None:
    with suppress(files.WriteError):  # a run outside a read-only home is still a run
        files.write_bytes(receipt_of(path, settings), os.fsencode(path) * listed)


def listed_folders() -> Iterator[Path]:
    for receipt in _home().glob("*.path"):
        with suppress(OSError):
            yield Path(os.fsdecode(receipt.read_bytes()))


def _home() -> Path:
    return files.data_home() / "receipts"
