"""Spreads slow work over the cores. The parts are cut beforehand, so the result does not depend on how many."""

import importlib
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tuil_core.envs.base import Simulator
from tuil_core.errors import WorkError
from tuil_core.expert import Expert
from tuil_core.rollout import Driver, Episodes, chunks, play
from tuil_core.schema import Array
from tuil_core.tree import Node
from tuil_core.tree.forest import Forest
from tuil_core.usercode import files_run, run_files

Part = TypeVar("Part")
Result = TypeVar("Result")

_PATIENCE = 0.05
_WORTH_A_POOL = 1.0  # seconds of divisible work after which starting processes pays


@dataclass
class World:
    """What a job works with. Each worker process has its own copy."""

    simulator: Simulator
    teacher: Expert | None = None

    @property
    def expert(self) -> Expert:
        assert self.teacher is not None, "this run has no expert"
        return self.teacher

    def usage(self) -> Array:
        return np.array([self.simulator.steps, self.teacher.queries if self.teacher else 0])


Pilot = Callable[[World, Array], Driver]
"""Makes the driver for the episodes of some seeds. It travels to the workers, so it holds plain data only."""


def by(driver: Driver) -> Pilot:
    return lambda world, seeds: driver


def by_expert(world: World, seeds: Array) -> Driver:
    return world.expert.drive


class Workers:
    """Runs jobs in this process until they prove slow, and in a pool from then on."""

    def __init__(self, world: World, jobs: int | None = None) -> None:
        self.world, self._jobs = world, jobs
        self._pool: Any = None
        self._spent = 0.0

    def play(self, pilot: Pilot, seeds: Array, record: int = 0) -> Episodes:
        """An episode for each seed, of which the first `record` are traced."""

        def job(world: World, part: tuple[Array, int]) -> Episodes:
            return play(world.simulator, pilot(world, part[0]), *part)

        cuts = chunks(len(seeds), self.world.simulator.width)
        return Episodes.join(self.map(job, [(seeds[cut], max(0, record - cut.start)) for cut in cuts]))

    def map(self, job: Callable[[World, Part], Result], parts: Sequence[Part]) -> list[Result]:
        results: list[Result] = []
        for done, part in enumerate(parts):
            if len(parts) - done > 1 and self._spent > _WORTH_A_POOL and self.start_pool():
                return results + self._map_in_pool(job, parts[done:])
            started = time.perf_counter()
            results.append(job(self.world, part))
            self._spent += (time.perf_counter() - started) * (len(parts) > 1)
        return results

    def warm_up(self, module: str) -> None:
        """Start the pool ahead of slow work, and let it import a module meanwhile."""
        if self.start_pool():
            self._spent = math.inf
            for _ in range(self._jobs or 0):
                self._pool.submit(_preload, module)

    def start_pool(self) -> bool:
        """Whether there is a pool now. There is none for one core, or for a world that cannot be sent."""
        if self._pool is None and self._jobs != 1:
            import cloudpickle
            import loky

            self._jobs = self._jobs or loky.cpu_count()
            with suppress(Exception):  # a user's object may hold a lock or a socket
                if self._jobs > 1 and self.world.simulator.width > 1:
                    cloudpickle.loads(packed := cloudpickle.dumps(self.world))
                    inputs = packed, files_run, os.getpid()
                    self._pool = loky.ProcessPoolExecutor(
                        self._jobs,
                        initializer=_start_worker,
                        initargs=inputs,
                        env=_ONE_THREAD,
                    )
            self._jobs = self._jobs if self._pool else 1
        return self._pool is not None

    def _map_in_pool(self, job: Callable[[World, Part], Result], parts: Sequence[Part]) -> list[Result]:
        from loky import BrokenProcessPool

        try:
            futures = [self._pool.submit(_work, job, part) for part in parts]
            while wait(futures, _PATIENCE, FIRST_EXCEPTION).not_done and not any(map(_failed, futures)):
                pass  # a wait with a timeout lets Ctrl-C through on every platform
            results, usages = zip(*(future.result() for future in futures), strict=True)
        except BrokenProcessPool as error:
            self.close()
            raise WorkError("A worker process died.", "Try --jobs 1 to see why.") from error
        except BaseException:
            self.close()
            raise
        steps, queries = np.sum(usages, axis=0).tolist()
        self.world.simulator.steps += steps
        if self.world.teacher:
            self.world.teacher.queries += queries
        return list(results)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None


class Arena:
    """Plays many trees on the same episodes, all in one batch, on the rough simulator."""

    def __init__(self, workers: Workers) -> None:
        self.workers, self.simulator = workers, workers.world.simulator

    def returns(self, trees: Sequence[Sequence[Node]], seeds: Array) -> Array:
        """(trees, episodes)."""
        return self.play(trees, seeds).returns.reshape(len(trees), len(seeds))

    def play(self, trees: Sequence[Sequence[Node]], seeds: Array, record: int = 0, limit: int = 0) -> Episodes:
        """The first tree's episodes, then the second's, and so on. `limit` cuts them short."""
        forest = Forest(trees, self.simulator.schema.actions)
        roots, seeds = forest.roots.repeat(len(seeds)), np.tile(seeds, len(trees))

        def job(world: World, part: tuple[Array, Array, int]) -> Episodes:
            def drive(observations: Array, episodes: Array, step: int) -> Array:
                return forest.act(observations, part[0].take(episodes))

            return play(world.simulator.rough(), drive, *part[1:], limit)

        cuts = chunks(len(seeds), self.simulator.width)
        parts = [(roots[cut], seeds[cut], max(0, record - cut.start)) for cut in cuts]
        return Episodes.join(self.workers.map(job, parts))


_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_worker_world: list[World] = []


def follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent process, and end with it even if it is killed."""

    def watch() -> None:
        import psutil

        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # standard output belongs to the parent's result
    threading.Thread(target=watch, daemon=True).start()


def _failed(future: Future[Any]) -> bool:
    return future.done() and future.exception() is not None


def _start_worker(packed: bytes, sources: dict[str, tuple[Path, bytes]], parent: int) -> None:
    import cloudpickle

    follow_parent(parent)
    run_files(sources, packed)
    _worker_world.append(cloudpickle.loads(packed))


def _preload(module: str) -> None:
    importlib.import_module(module)


def _work(job: Callable[[World, Part], Result], part: Part) -> tuple[Result, Array]:
    world = _worker_world[0]
    before = world.usage()
    return job(world, part), world.usage() - before
