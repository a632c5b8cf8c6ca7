"""Long work in a child process, so that the screen never freezes and a crash never takes the app along."""

import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from textual.widget import Widget

from tuil_core.base.errors import WorkError, printable

_GRACE = 10  # seconds that a stopped job gets to save its best tree


class Job:
    """The process starts at once and imports `preloaded`, so a job made ahead of time starts work without delay."""

    def __init__(self, *preloaded: str) -> None:
        self.started = self.cancelled = self.finished = False
        self._events: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  # closed by `close`
        command = [sys.executable, "-P", "-m", "tuil.app.child", *preloaded]
        environment = {"OPENBLAS_NUM_THREADS": "1"} | dict(os.environ)
        self.process = subprocess.Popen(
            command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, env=environment
        )

    @property
    def running(self) -> bool:
        return self.started and not self.finished

    def start(self, target: str, *arguments: Any, **keywords: Any) -> None:
        """Call `module:function`. A generator's items, or else the result, become the events."""
        assert self.process.stdin is not None
        self.started = True
        threading.Thread(target=self._read, daemon=True).start()
        with suppress(OSError), open(self.process.stdin.fileno(), "wb", closefd=False) as inbox:
            pickle.dump((target, arguments, keywords), inbox)

    def _read(self) -> None:
        assert self.process.stdout is not None
        with (
            suppress(EOFError, OSError, pickle.UnpicklingError),
            open(self.process.stdout.fileno(), "rb", closefd=False) as outbox,
        ):
            while True:
                self._events.put(pickle.load(outbox))
        if (code := self.process.wait()) and not self.cancelled:
            self._log.seek(0)
            last = self._log.read()[-2_000:].decode(errors="replace").strip().rpartition("\n")[2]
            self._events.put(WorkError(f"The work stopped abruptly, with exit code {code}.", printable(last)))
        self._events.put(None)

    def take(self) -> Iterator[Any]:
        """The events that have arrived."""
        while not self._events.empty():
            if (event := self._events.get()) is None:
                self.finished = True
            else:
                yield event

    def follow(self, widget: Widget, on_events: Callable[[list[Any]], None], on_end: Callable[[], None]) -> None:
        """The widget's timer pulls the events, so that none pile up."""

        def pull() -> None:
            if events := list(self.take()):
                on_events(events)
            if self.finished:
                timer.stop()
                self.close()
                on_end()

        timer = widget.set_interval(0.08, pull)

    def cancel(self) -> None:
        """Ask it to stop. Asking again ends it at once."""
        if self.cancelled or not self.started:
            self.process.kill()
        self.cancelled = True
        assert self.process.stdin is not None
        self.process.stdin.close()

    def kill(self) -> None:
        self.cancel()
        self.process.kill()

    def close(self) -> None:
        if self.process.poll() is None and not self.cancelled:
            self.cancel()
        try:
            self.process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        for stream in (self.process.stdin, self._log, self.process.stdout if not self.running else None):
            if stream:
                stream.close()
