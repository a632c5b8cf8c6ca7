"""A screen with a form at its side whose job can be stopped."""

from collections.abc import Iterable
from typing import Any

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.events import DescendantFocus
from textual.widget import Widget
from textual.widgets import Static

from tuil.app.screens.base import key
from tuil.app.screens.job_page import FIELD_KEYS, JobPage
from tuil.app.widgets.field import Field
from tuil.app.widgets.form import SettingsForm
from tuil.app.widgets.progress import ProgressLine
from tuil_core.base.errors import TuilError


class FormPage(JobPage):
    HINTS = [("tab ↑ ↓", "Move between fields"), ("enter", "Start, from a text field; open, on a menu")]
    BINDINGS = [key("escape", "stop", "Stop", "Stop the work, and keep what it has so far", show=True)]
    form: SettingsForm

    def __init__(self) -> None:
        super().__init__()
        self.progress = ProgressLine()

    def side(self, title: str, fields: Iterable[Widget], buttons: Iterable[Widget]) -> ComposeResult:
        with Vertical(id="side"), Vertical(classes="box") as box:
            box.border_title = title
            yield _Fields(*fields, can_focus=False)
            yield Static(id="about")
            yield Horizontal(*buttons, classes="buttons")

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        field = next((node for node in event.widget.ancestors if isinstance(node, Field)), None)
        self.query_one("#about", Static).update(Text(field.about if field else ""), layout=False)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.busy if action == "stop" else True

    def launch(self, target: str, *arguments: Any, **keywords: Any) -> None:
        super().launch(target, *arguments, **keywords)
        self.progress.say("Starting", 0)
        self.add_class("-running")

    def end(self) -> None:
        assert self.job is not None
        self.progress.say("Failed" if self.failure else "Stopped" if self.job.cancelled else "Done")
        self.remove_class("-running")
        super().end()

    def action_stop(self) -> None:
        if self.job and self.busy:
            self.job.cancel()
            self.progress.say("Stopping. Press escape again to end it at once.")

    def fail(self, error: TuilError) -> None:
        if not self.form.mark(error):
            self.complain(error)


class _Fields(VerticalScroll):
    BINDINGS = [*FIELD_KEYS]
