"""A screen with a form at its side that starts one job at a time."""

from collections.abc import Iterable
from typing import Any

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.events import DescendantFocus
from textual.widget import Widget
from textual.widgets import Static

from tuil.app.job import Job
from tuil.app.screens.base import Page, key
from tuil.app.widgets.field import Field
from tuil.app.widgets.form import SettingsForm
from tuil.app.widgets.progress import ProgressLine
from tuil_core.errors import TuilError


class FormPage(Page):
    HINTS = [("tab ↑ ↓", "Move between fields"), ("enter", "Start, from a text field; open, on a menu")]
    BINDINGS = [
        key("escape", "stop", "Stop", "Stop the work, and keep what it has so far", show=True),
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]
    form: SettingsForm

    def __init__(self) -> None:
        super().__init__()
        self.job: Job | None = None
        self.progress, self.failure = ProgressLine(), False

    def side(self, title: str, fields: Iterable[Widget], buttons: Iterable[Widget]) -> ComposeResult:
        with Vertical(id="side"), Vertical(classes="box") as box:
            box.border_title = title
            yield _Fields(*fields, can_focus=False)
            yield Static(id="about")
            yield Horizontal(*buttons, classes="buttons")

    @property
    def busy(self) -> bool:
        return self.job is not None and self.job.running

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        field = next((node for node in event.widget.ancestors if isinstance(node, Field)), None)
        self.query_one("#about", Static).update(Text(field.about if field else ""), layout=False)

    def on_unmount(self) -> None:
        if self.job:
            self.job.close()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.busy if action == "stop" else True

    def launch(self, target: str, *arguments: Any, **keywords: Any) -> None:
        if self.job is None or self.job.started:
            self.job = Job()
        self.failure = False
        self.job.start(target, *arguments, **keywords)
        self.job.follow(self, self._receive, self._end)
        self.progress.say("Starting", 0)
        self.add_class("-running")
        self.refresh_bindings()

    def _receive(self, events: list[Any]) -> None:
        self.receive([event for event in events if not isinstance(event, TuilError)])
        for error in (event for event in events if isinstance(event, TuilError)):
            self.failure = True
            self.fail(error)

    def _end(self) -> None:
        assert self.job is not None
        self.progress.say("Failed" if self.failure else "Stopped" if self.job.cancelled else "Done")
        self.remove_class("-running")
        self.refresh_bindings()
        self.end()

    def action_stop(self) -> None:
        if self.job and self.busy:
            self.job.cancel()
            self.progress.say("Stopping. Press escape again to end it at once.")

    def fail(self, error: TuilError) -> None:
        if not self.form.mark(error):
            self.complain(error)

    def receive(self, events: list[Any]) -> None:
        raise NotImplementedError

    def end(self) -> None:
        raise NotImplementedError


class _Fields(VerticalScroll):
    BINDINGS = [Binding("down", "app.focus_next", show=False), Binding("up", "app.focus_previous", show=False)]
