"""From the `demos` setting to recordings."""

from pathlib import Path

from tuil_core.base import files
from tuil_core.base.errors import InputError
from tuil_core.base.schema import Schema
from tuil_core.demos.episodes import read_imitation, read_minari
from tuil_core.demos.recordings import Recordings
from tuil_core.demos.table import read_table


def load_recordings(path: Path, schema: Schema | None, action_column: str = "action") -> Recordings:
    """`schema` is the environment's, if there is one."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".numbers", ".pkl", ".parquet", ".zip"):
        hint = "Give a CSV or TSV table, an npz from imitation, or a Minari dataset."
        raise InputError(f"tuil does not read recordings from {suffix} files.", hint, "demos")
    with files.reading(path, "set of recordings"):
        if suffix == ".npz":
            return read_imitation(path, schema)
        if path.is_dir() or suffix == ".hdf5" or (not suffix and not path.exists()):
            return read_minari(path, schema)
        return read_table(path, action_column, schema)
