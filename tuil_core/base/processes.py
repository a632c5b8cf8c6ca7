"""The one way in which the engine starts processes."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def start_processes(count: int, prepare: Callable[[], Any] = tuple) -> Any:
    """An executor whose processes each call `prepare` first."""
    import loky

    return loky.ProcessPoolExecutor(count, initializer=_start, initargs=(os.getpid(), prepare), env=_ONE_THREAD)


def some_finished(futures: Iterable[Future[Any]]) -> set[Future[Any]]:
    """Wait for at least one. Waiting with a timeout lets Ctrl-C through on every platform."""
    while not (done := wait(futures, 0.05, FIRST_COMPLETED).done):
        pass
    return done


def _start(parent: int, prepare: Callable[[], Any]) -> None:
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
    prepare()
