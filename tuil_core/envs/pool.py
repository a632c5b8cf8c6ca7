"""Spreads slow work over the cores. The parts are cut beforehand, so the result does not depend on how many."""

import io
import math
import pickle
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from cloudpickle import Pickler

from tuil_core.base.arrays import Array, chunks
from tuil_core.base.errors import WorkError
from tuil_core.base.policy import Policy
from tuil_core.base.processes import some_finished, start_processes
from tuil_core.base.usercode import files_run, run_files
from tuil_core.envs.rollout import Episodes, play
from tuil_core.envs.simulator import Simulator

Part = TypeVar("Part")
Output = TypeVar("Output")

_WORTH_PROCESSES = 1.0  # seconds of divisible work after which starting them pays
_resident: list[Any] = []  # a worker's own copies of the simulator and the expert


class Pool:
    """Runs jobs in this process until they prove slow, and in worker processes from then on.

    The simulator and the expert are sent once. A job that refers to either gets its worker's own copy.
    """

    def __init__(self, simulator: Simulator, expert: Policy | None = None, jobs: int | None = None) -> None:
        self.simulator, self._shared, self._jobs = simulator, [simulator, expert], jobs
        self._processes: Any = None
        self._spent = 0.0

    def play(self, policy: Policy, seeds: Array, record: int = 0) -> Episodes:
        """An episode for each seed, of which the first `record` are traced."""
        simulator = self.simulator
        parts = [(seeds[cut], max(0, record - cut.start)) for cut in chunks(len(seeds), simulator.width)]
        return Episodes.join(self.map(lambda part: play(simulator, policy, *part), parts))

    def map(self, job: Callable[[Part], Output], parts: Sequence[Part]) -> list[Output]:
        results: list[Output] = []
        for done, part in enumerate(parts):
            if len(parts) - done > 1 and self._spent > _WORTH_PROCESSES and self._start():
                return results + self._map_in_processes(job, parts[done:])
            started = time.perf_counter()
            results.append(job(part))
            self._spent += (time.perf_counter() - started) * (len(parts) > 1)
        return results

    def warm_up(self, module: str) -> None:
        """Start the processes ahead of slow work, and let them import a module meanwhile."""
        if self._start():
            self._spent = math.inf
            for _ in range(self._jobs or 0):
                self._processes.submit(lambda: bool(import_module(module)))

    def forget_usage(self) -> None:
        for counter in _counters(self._shared):
            counter.fill(0)

    def close(self) -> None:
        if self._processes is not None:
            self._processes.shutdown(kill_workers=True)
            self._processes = None

    def _start(self) -> bool:
        """Whether there are processes now. There are none for one core, or for inputs that cannot be sent."""
        if self._processes is None and self._jobs != 1:
            import loky

            self._jobs = self._jobs or loky.cpu_count()
            with suppress(Exception):  # a user's object may hold a lock or a socket
                if self._jobs > 1 and self.simulator.width > 1:
                    pickle.loads(packed := _pickled(self._shared, []))
                    self._processes = start_processes(self._jobs, partial(_move_in, packed, files_run))
            self._jobs = self._jobs if self._processes else 1
        return self._processes is not None

    def _map_in_processes(self, job: Callable[[Part], Output], parts: Sequence[Part]) -> list[Output]:
        try:
            packed = _pickled(job, self._shared)
            waiting = set(futures := [self._processes.submit(_work, packed, part) for part in parts])
            while waiting:
                for future in some_finished(waiting):
                    waiting.remove(future)
                    for counter, used in zip(_counters(self._shared), future.result()[1], strict=True):
                        counter += used
        except BaseException as error:
            self.close()
            if isinstance(error, BrokenExecutor):
                raise WorkError("A worker process died.", "Try --jobs 1 to see why.") from error
            raise
        return [future.result()[0] for future in futures]


def _pickled(value: Any, shared: list[Any]) -> bytes:
    """A pickle in which each shared object is only its index."""
    indices = {id(item): index for index, item in enumerate(shared)}

    class Sharing(Pickler):  # type: ignore[misc]
        def reducer_override(self, item: Any) -> Any:
            return (_own_copy, (indices[id(item)],)) if id(item) in indices else super().reducer_override(item)

    Sharing(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


def _own_copy(index: int) -> Any:
    return _resident[index]


def _counters(shared: list[Any]) -> list[Array]:
    return [item.usage for item in shared if item is not None]


def _move_in(packed: bytes, sources: dict[str, tuple[Path, bytes]]) -> None:
    run_files(sources, packed)
    _resident.extend(pickle.loads(packed))


def _work(job: bytes, part: Any) -> tuple[Any, list[Array]]:
    for counter in _counters(_resident):
        counter.fill(0)
    return pickle.loads(job)(part), _counters(_resident)
