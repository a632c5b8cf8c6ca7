"""Spreads slow work over the cores. The parts are cut beforehand, so the result does not depend on how many."""

import io
import math
import pickle
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from cloudpickle import Pickler

from tuil_core.base.arrays import Array, chunks
from tuil_core.base.errors import WorkError
from tuil_core.base.policy import Policy
from tuil_core.base.processes import some_finished, start_processes
from tuil_core.base.randomness import global_states_kept
from tuil_core.base.usercode import files_run, run_files
from tuil_core.envs.rollout import Episodes, play, play_followed
from tuil_core.envs.simulator import Simulator

Part = TypeVar("Part")
Output = TypeVar("Output")

_WORTH_PROCESSES = 1.0  # seconds of divisible work after which starting them pays
_MOST_IN_A_PART = 25  # episodes of a real environment
_MOST_MESSAGES = 32  # to each process in one call
_resident: list[Any] = []  # a worker's own copies of the simulator and the expert


class _DisagreementError(Exception):
    """A worker's copies do not act as the originals do."""


class Pool:
    """Runs jobs in this process until they prove slow, and in worker processes from then on.

    The simulator and the expert are sent once. A job that refers to either gets its worker's own copy.
    """

    def __init__(self, simulator: Simulator, expert: Policy | None = None, jobs: int | None = None) -> None:
        self.simulator, self.expert, self._jobs = simulator, expert, jobs
        self._processes: Any = None
        self._spent = 0.0

    @property
    def _shared(self) -> list[Any]:
        """An expert that follows episodes in order stays in this process."""
        return [self.simulator, None if self.expert and self.expert.in_order else self.expert]

    def play(self, policy: Policy, seeds: Array, record: int = 0) -> Episodes:
        """An episode for each seed, of which the first `record` are traced."""
        simulator, played = self.simulator, list[Episodes]()
        if policy.in_order:
            own = play(simulator.reference, policy, seeds, record)
            return replace(own, trace=own.trace and replace(own.trace, advice=own.trace.actions))
        if record and self.expert and self.expert.in_order:
            played.append(play_followed(simulator.reference, policy, self.expert, seeds[:record]))
            seeds, record = seeds[record:], 0
        count = 2 * math.ceil(len(seeds) / (2 * _MOST_IN_A_PART)) or 1  # of parts, an even one for two cores
        cuts = chunks(len(seeds), simulator.width if simulator.batched else max(1, math.ceil(len(seeds) / count)))
        parts = [(seeds[cut], max(0, record - cut.start)) for cut in cuts]
        return Episodes.join(played + self.map(lambda part: play(simulator, policy, *part), parts))

    @global_states_kept()
    def map(self, job: Callable[[Part], Output], parts: Sequence[Part]) -> list[Output]:
        results: list[Output] = []
        for done, part in enumerate(parts):
            if len(parts) - done > 1 and self._spent > _WORTH_PROCESSES and self._start():
                try:
                    return results + self._map_in_processes(job, parts[done:])
                except _DisagreementError:
                    self._stay_here("act differently in another process")
            started = time.perf_counter()
            results.append(job(part))
            self._spent += (time.perf_counter() - started) * (len(parts) > 1)
        return results

    def use(self, simulator: Simulator) -> None:
        """Go on with another simulator, or with one that has changed."""
        self.close()
        self.simulator = simulator

    def warm_up(self, module: str) -> None:
        """Start the processes ahead of slow work, and let them import a module meanwhile."""
        if self._start():
            self._spent = math.inf
            for _ in range(self._jobs or 0):
                self._processes.submit(lambda: bool(import_module(module)))

    def forget_usage(self) -> None:
        for counter in _usage([self.simulator, self.expert]):
            counter.fill(0)

    def close(self) -> None:
        if self._processes is not None:
            self._processes.shutdown(kill_workers=True)
            self._processes = None

    def _start(self) -> bool:
        """Whether there are processes now. There are none for one core, or for inputs that cannot be sent."""
        if self._processes is None and self._jobs != 1 and self.simulator.in_processes:
            import loky

            self._jobs = self._jobs or loky.cpu_count()
            try:
                if self._jobs > 1:
                    move_in = partial(_move_in, _pickled(self._shared, []), files_run)
                    self._processes = start_processes(self._jobs, move_in)
            except Exception:  # a user's object may hold a lock or a socket
                self._stay_here("cannot be sent to another process")
        return self._processes is not None

    def _stay_here(self, why: str) -> None:
        self._jobs = 1
        self.simulator.note(f"The environment and the expert {why}, so tuil uses one core, which is slower.")

    def _map_in_processes(self, job: Callable[[Part], Output], parts: Sequence[Part]) -> list[Output]:
        try:
            packed = _pickled(job, self._shared)
            cuts = chunks(len(parts), math.ceil(len(parts) / (_MOST_MESSAGES * (self._jobs or 1))))
            waiting = set(futures := [self._processes.submit(_work, packed, parts[cut]) for cut in cuts])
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
        return [result for future in futures for result in future.result()[0]]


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


def _usage(shared: list[Any]) -> list[Array]:
    return [item.usage for item in shared if item is not None]


def _counters(shared: list[Any]) -> list[Array]:
    return [shared[0].breaches, *_usage(shared)]


def _move_in(packed: bytes, sources: dict[str, tuple[Path, bytes]]) -> None:
    """Unpack the simulator and the expert. A worker whose copies fail, or act differently, keeps none."""
    with suppress(Exception):
        run_files(sources, packed)
        shared = pickle.loads(packed)
        if all(item.works_here() for item in shared if item is not None):
            _resident.extend(shared)


def _work(job: bytes, parts: Sequence[Any]) -> tuple[list[Any], list[Array]]:
    if not _resident:
        raise _DisagreementError
    for counter in _counters(_resident):
        counter.fill(0)
    return list(map(pickle.loads(job), parts)), _counters(_resident)
