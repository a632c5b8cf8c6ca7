"""Dialogs: a few questions, a choice, and texts to read."""

from collections.abc import Callable, Sequence
from typing import Any

from rich.table import Table
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Input, OptionList, Static

from tuil.app.widgets.field import Field, Problem
from tuil_core.base.errors import TuilError, printable

Then = Callable[[], Any] | None


class Dialog(ModalScreen[None]):
    BINDINGS = [Binding("escape", "close", "Close")]

    def __init__(self, title: str) -> None:
        super().__init__()
        self.frame = Vertical()
        self.frame.border_title = Content(printable(title))

    def action_close(self) -> None:
        self.finish(None)

    def finish(self, then: Then) -> None:
        if self.is_active:
            self.dismiss()
            if then:
                self.app.call_later(then)


class Ask(Dialog):
    """`accept` gets the values. If it raises, the dialog stays and shows why. What it returns runs after closing."""

    AUTO_FOCUS = "Input, Select, Button"

    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        accept: Callable[[dict[str, str]], Then],
        hint: str = "",
        verb: str = "OK",
    ) -> None:
        super().__init__(title)
        self.fields, self.accept, self.hint, self.verb = fields, accept, hint, verb

    def compose(self) -> ComposeResult:
        with self.frame:
            yield VerticalScroll(*self.fields, can_focus=False)
            yield Static(Text(printable(self.hint)), classes="hint" if self.fields else "")
            yield Problem(id="problem")
            with Horizontal(classes="buttons"):
                yield Button(self.verb, "primary", id="ok", compact=True)
                yield Button("Cancel", action="screen.close", compact=True)

    @property
    def values(self) -> dict[str, str]:
        return {field.key: field.value for field in self.fields}

    @on(Input.Submitted)
    @on(Button.Pressed, "#ok")
    def submit(self) -> None:
        try:
            self.finish(self.accept(self.values))
        except TuilError as error:
            self.query_one("#problem", Problem).say(error)


class Choose(Dialog):
    BINDINGS = [Binding("j", "move(1)"), Binding("k", "move(-1)")]

    def __init__(self, title: str, options: dict[str, Callable[[], Any]]) -> None:
        super().__init__(title)
        self.options = options

    def compose(self) -> ComposeResult:
        with self.frame:
            yield OptionList(*map(Text, self.options), compact=True)

    def action_move(self, step: int) -> None:
        options = self.query_one(OptionList)
        options.highlighted = ((options.highlighted or 0) + step) % options.option_count

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.finish(list(self.options.values())[event.option_index])


class Sheet(Dialog):
    """Texts to read, each beside its heading."""

    BINDINGS = [Binding("question_mark,q,f1", "close")]

    def __init__(self, title: str, rows: list[tuple[str, str]]) -> None:
        super().__init__(title)
        self.rows = rows
        self.frame.border_subtitle = "↑↓ scroll · esc closes"

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        for heading, text in self.rows:
            table.add_row(Text(heading, "bold"), Text(printable(text)))
        with self.frame, VerticalScroll():
            yield Static(table)
