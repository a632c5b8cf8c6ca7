"""Where cells run: on this machine's cores, or on a Dask cluster. Only a few results are held at a time."""

import os
import warnings
from collections.abc import Generator
from concurrent.futures import BrokenExecutor
from contextlib import closing
from itertools import islice
from typing import Any

from tuil_core.errors import InputError, WorkError, describe, import_extra
from tuil_core.settings import SOURCES
from tuil_core.study.cell import Folder, pack, train_cell
from tuil_core.study.plan import Cell
from tuil_core.workers import follow_parent

Results = Generator[tuple[Cell, Folder | str], None, None]
_DIED = "Its worker process died."


def locally(cells: list[Cell], jobs: int | None) -> Results:
    """After a worker dies, the cells that may have killed it run one at a time, and then the rest go on."""
    import joblib

    jobs, waiting = min(jobs or joblib.cpu_count(), max(1, len(cells))), dict(enumerate(cells))
    suspects = 0
    while waiting:
        batch = dict(islice(waiting.items(), 1 if suspects else None))
        try:
            with closing(_in_pool(batch, jobs)) as results:
                for place, result in results:
                    yield waiting.pop(place), result
        except BrokenExecutor:
            if not suspects:
                suspects = 1 + 2 * jobs
            else:
                yield waiting.pop(next(iter(batch))), _DIED
        suspects = max(0, suspects - 1)


def _in_pool(cells: dict[int, Cell], jobs: int) -> Generator[tuple[int, Folder | str], None, None]:
    from joblib import Parallel, delayed

    starting = {"initializer": follow_parent, "initargs": (os.getpid(),)} if jobs > 1 else {}
    pool = Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None, **starting)
    results = pool(delayed(_numbered)(place, cell.values) for place, cell in cells.items())
    try:
        for result in results:  # noqa: UP028  # `yield from` would close them outside the filter
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the work that a stop cancels
            results.close()


def _numbered(place: int, values: dict[str, Any]) -> tuple[int, Folder | str]:
    return place, train_cell(values)


def on_cluster(cells: list[Cell], address: str) -> Results:
    """Dask runs a lost worker's cells again. Each set of input files is sent once."""
    distributed = import_extra("distributed", "dask", "--cluster")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        hint = "Start one with: dask scheduler --host 127.0.0.1"
        raise InputError(f"No Dask scheduler answers at {address} ({describe(error)}).", hint, "cluster") from error
    with client:
        running, waiting = distributed.as_completed(loop=client.loop), iter(cells)
        owners: dict[str, Cell] = {}
        luggage: dict[str, Any] = {}

        def top_up() -> None:
            room = 4 + 2 * sum(client.nthreads().values()) - len(owners)
            for cell in islice(waiting, max(0, room)):
                if (key := repr([cell.values.get(name) for name in SOURCES])) not in luggage:
                    luggage[key] = client.submit(_Sealed.open, _Sealed(pack(cell.values)), pure=False)
                running.add(future := client.submit(_train_sealed, _Sealed(cell.values), luggage[key], pure=False))
                owners[future.key] = cell

        try:
            top_up()
            for future in running:
                failure = future.exception() if future.status == "error" else None
                yield owners.pop(future.key), describe(failure) if failure else future.result()
                top_up()
        except (OSError, distributed.CancelledError) as error:
            raise WorkError(f"The scheduler was lost ({describe(error)}).", "Run it again to resume.") from error


class _Sealed:
    """Keeps Dask from looking for its own keys inside a value."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def open(self) -> Any:
        return self.value


def _train_sealed(values: _Sealed, luggage: Any) -> Folder | str:
    return train_cell(values.value, luggage)
