"""Reads the numbers out of pickles without running anything that they name.

Every class and function in a pickle becomes an inert record of how it was called. Arrays and tensors
are then rebuilt from those records' bytes.
"""

import io
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any

import numpy as np

from tuil_core.base import files
from tuil_core.base.arrays import Array

_STORAGES = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "Long": "<i8", "Int": "<i4", "Bool": "?", "Byte": "u1"}


class Record:
    """Stands for an object: the name of what would have made it, with its arguments and state."""

    name = ""
    args: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *args: Any, **keywords: Any) -> None:
        self.args = args

    def __call__(self, *args: Any) -> "Record":
        return Record(*args)

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _InertReader(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.storage_types: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        return OrderedDict if name == "OrderedDict" else type("Record", (Record,), {"name": name})

    def persistent_load(self, reference: Any) -> str:
        self.storage_types[reference[2]] = _STORAGES[reference[1].name.removesuffix("Storage")]
        return str(reference[2])


def read_records(content: bytes) -> Any:
    return _InertReader(io.BytesIO(content)).load()


def to_array(record: Any) -> Array:
    """The numbers of a pickled NumPy array or scalar, or of a plain number."""
    if not isinstance(record, Record):
        return np.array(float(record))
    if record.name == "scalar":
        (dtype, content), shape = record.args, ()
    elif record.name == "_frombuffer":
        content, dtype, shape = record.args[:3]
    else:
        _, shape, dtype, _, content = record.state
    return np.frombuffer(content, dtype.state[1] + dtype.args[0]).reshape(shape).astype(np.float64)


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    files.check_size(Path(archive.filename or name), archive.getinfo(name).file_size, files.MAX_ARRAY_BYTES)
    return archive.read(name)


def read_tensors(content: bytes) -> dict[str, Array]:
    """A state dict that `torch.save` wrote, in its zip format or the one before."""
    stream = io.BytesIO(content)
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(stream)
        folder = archive.namelist()[0].partition("/")[0]
        reader = _InertReader(io.BytesIO(read_member(archive, f"{folder}/data.pkl")))
        records = reader.load()
        types = reader.storage_types
        storages = {key: np.frombuffer(read_member(archive, f"{folder}/data/{key}"), types[key]) for key in types}
    else:
        for _ in ("magic number", "protocol", "system"):
            _InertReader(stream).load()
        reader = _InertReader(stream)
        records, storages = reader.load(), {}
        for key in _InertReader(stream).load():
            dtype, count = np.dtype(reader.storage_types[key]), int.from_bytes(stream.read(8), "little")
            storages[key] = np.frombuffer(stream.read(count * dtype.itemsize), dtype)
    return {name: _tensor(storages[record.args[0]], *record.args[1:4]) for name, record in records.items()}


def _tensor(storage: Array, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    """NumPy checks that the view lies within the storage."""
    if np.prod(shape, dtype=np.float64) > len(storage):
        raise ValueError("a tensor is larger than its storage")
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, offset * size, [stride * size for stride in strides])
