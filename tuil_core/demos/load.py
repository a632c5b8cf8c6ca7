"""From the `demos` setting to recordings. Each source gives columns, and `table.py` says what they mean."""

from pathlib import Path

from tuil_core.base import files
from tuil_core.base.errors import InputError, describe
from tuil_core.base.options import InMemory
from tuil_core.base.settings import is_object
from tuil_core.demos import arrow
from tuil_core.demos.arrays import read_npz, read_objects
from tuil_core.demos.minari import read_minari
from tuil_core.demos.recorded import find_schema
from tuil_core.demos.recordings import Recordings
from tuil_core.demos.request import Request
from tuil_core.demos.roles import find_actions
from tuil_core.demos.sheet import NoHeaderError, read_sheet
from tuil_core.demos.table import no_action, read_table

_UNREAD = (".xlsx", ".xls", ".ods", ".numbers", ".pkl", ".pickle", ".zip", ".npy", ".json", ".jsonl", ".gz")


def load_recordings(source: str | InMemory, request: Request) -> Recordings:
    if isinstance(source, InMemory):
        try:
            return read_table(read_objects(source.value, request.action_column), request)
        except (ValueError, TypeError, LookupError) as error:
            raise InputError(f"tuil cannot read this {source.__name__} ({describe(error)}).", field="demos") from error
    if is_object(source):
        raise InputError(f"The recordings were a Python object, {source}.", "Pass it again as demos=.", "demos")
    with files.reading(path := Path(source).expanduser(), "set of recordings"):
        return _read(path, request)


def _read(path: Path, request: Request) -> Recordings:
    suffix, label = path.suffix.lower(), request.action_column
    if suffix in _UNREAD:
        hint = "Give a CSV, TSV, Parquet or npz file, a folder from imitation, or a Minari dataset."
        raise InputError(f"tuil does not read recordings from {suffix} files.", hint, "demos")
    if (path / arrow.IMITATION_STATE).is_file():
        return read_table(arrow.read_imitation(path), request)
    if suffix in arrow.SUFFIXES or arrow.holds_parts(path):
        return read_table(arrow.read_parquet(path), request)
    if suffix == ".npz" and not path.is_dir():
        return read_table(read_npz(path, label), request)
    if path.is_dir() or suffix == ".hdf5" or (not suffix and not path.exists()):
        columns, own = read_minari(path)
        return read_table(columns, request, own)

    def is_header(names: list[str]) -> bool:
        return bool(find_actions(names, label, request.action_parts)) or find_schema(names) is not None

    try:
        columns = read_sheet(path, is_header)
    except NoHeaderError as error:
        raise no_action(str(path), label, error.args[0]) from error
    return read_table(columns, request)
