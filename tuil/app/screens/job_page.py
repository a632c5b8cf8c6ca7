"""A screen with fields that start one job at a time."""

from typing import Any

from textual.binding import Binding

from tuil.app.job import Job
from tuil.app.screens.base import Page
from tuil_core.base.errors import TuilError

FIELD_KEYS = [Binding("down", "app.focus_next", show=False), Binding("up", "app.focus_previous", show=False)]


class JobPage(Page):
    BINDINGS = [*FIELD_KEYS]

    def __init__(self) -> None:
        super().__init__()
        self.job: Job | None = None
        self.failure = False

    @property
    def busy(self) -> bool:
        return self.job is not None and self.job.running

    def on_unmount(self) -> None:
        if self.job:
            self.job.close()

    def launch(self, target: str, *arguments: Any, **keywords: Any) -> None:
        if self.job is None or self.job.started:
            self.job = Job()
        self.failure = False
        self.job.start(target, *arguments, **keywords)
        self.job.follow(self, self._receive, self.end)
        self.refresh_bindings()

    def _receive(self, events: list[Any]) -> None:
        self.receive([event for event in events if not isinstance(event, TuilError)])
        for error in (event for event in events if isinstance(event, TuilError)):
            self.failure = True
            self.fail(error)

    def receive(self, events: list[Any]) -> None:
        raise NotImplementedError

    def fail(self, error: TuilError) -> None:
        raise NotImplementedError

    def end(self) -> None:
        """The job has ended, for whatever reason."""
        self.refresh_bindings()
