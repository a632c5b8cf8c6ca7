"""From the `demos` setting to recordings."""

from dataclasses import replace
from pathlib import Path

from tuil_core import files
from tuil_core.demos.episodes import read_imitation, read_minari
from tuil_core.demos.recordings import Recordings
from tuil_core.demos.table import read_table
from tuil_core.envs.base import Simulator
from tuil_core.errors import InputError
from tuil_core.settings import Settings


def load_recordings(settings: Settings, simulator: Simulator | None) -> Recordings:
    path, schema = Path(str(settings.demos)), simulator.schema if simulator else None
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".numbers", ".pkl", ".parquet", ".zip"):
        hint = "Give a CSV or TSV table, an npz from imitation, or a Minari dataset."
        raise InputError(f"tuil does not read recordings from {suffix} files.", hint, "demos")
    with files.reading(path, "set of recordings"):
        if suffix == ".npz":
            recordings = read_imitation(path, schema)
        elif path.is_dir() or suffix == ".hdf5" or (not suffix and not path.exists()):
            recordings = read_minari(path, schema)
        else:
            recordings = read_table(path, settings.action_column, schema)
    return replace(recordings, schema=recordings.schema.renamed(settings.feature_names, settings.action_names))
