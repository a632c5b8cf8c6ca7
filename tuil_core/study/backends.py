"""Where cells run: on this machine's cores, or on a Dask cluster. Only a few results are held at a time."""

from collections.abc import Generator, Iterator
from concurrent.futures import BrokenExecutor, Future
from itertools import islice
from typing import Any

from tuil_core.base.errors import InputError, WorkError, describe, import_extra
from tuil_core.base.processes import some_finished, start_processes
from tuil_core.base.settings import SOURCES
from tuil_core.study.cell import Folder, pack, train_cell
from tuil_core.study.plan import Cell

Trained = Generator[tuple[Cell, Folder | str], None, None]
_DIED = "Its worker process died."


def locally(cells: list[Cell], jobs: int | None) -> Trained:
    """After a worker dies, the cells that were running go again one at a time, and then the rest go on."""
    import loky

    jobs, waiting = min(jobs or loky.cpu_count(), len(cells)), iter(cells)
    if jobs <= 1:
        yield from ((cell, train_cell(cell.values)) for cell in cells)
    while jobs > 1 and (suspects := (yield from _until_a_death(waiting, jobs))):
        for cell in suspects:
            if (yield from _until_a_death(iter([cell]), 1)):
                yield cell, _DIED


def _until_a_death(cells: Iterator[Cell], jobs: int) -> Generator[tuple[Cell, Folder | str], None, list[Cell]]:
    """Gives the cells that were lost, if a worker died."""
    processes, running, waiting = start_processes(jobs), dict[Future[Any], Cell](), list[Cell]()
    try:
        while (waiting := list(islice(cells, 2 * jobs - len(running)))) or running:
            while waiting:
                running[processes.submit(train_cell, waiting[0].values)] = waiting[0]
                del waiting[0]
            for future in some_finished(running):
                yield running[future], future.result()
                del running[future]
    except BrokenExecutor:
        pass
    finally:
        processes.shutdown(kill_workers=True)
    return [*running.values(), *waiting]


def on_cluster(cells: list[Cell], address: str) -> Trained:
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
        input_files: dict[str, Any] = {}

        def top_up() -> None:
            room = 4 + 2 * sum(client.nthreads().values()) - len(owners)
            for cell in islice(waiting, max(0, room)):
                if (key := repr([cell.values.get(name) for name in SOURCES])) not in input_files:
                    input_files[key] = client.submit(_Sealed.open, _Sealed(pack(cell.values)), pure=False)
                running.add(future := client.submit(_train_sealed, _Sealed(cell.values), input_files[key], pure=False))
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


def _train_sealed(values: _Sealed, input_files: Any) -> Folder | str:
    return train_cell(values.value, input_files)
