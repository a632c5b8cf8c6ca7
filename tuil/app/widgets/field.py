"""A labelled input on one line, which shows its own error below it."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Input, Label, Select, Static

from tuil_core.errors import printable


class Problem(Static):
    DEFAULT_CLASSES = "problem"

    def say(self, message: object = "") -> None:
        self.update(Text(f"✗ {printable(message)}"))
        self.set_class(bool(message), "-shown")


class Field(Widget):
    """With `choices` it is a menu, in which the empty choice reads as `unset`."""

    def __init__(
        self,
        key: str,
        label: str,
        value: str = "",
        unset: str = "",
        choices: Sequence[str] = (),
        suggestions: Sequence[str] = (),
        about: str = "",
    ) -> None:
        super().__init__()
        self.key, self.label, self.about, self.problem = key, label, about, Problem()
        self.control: Input | Select[str]
        if choices:
            options = [(Text(choice or unset), choice) for choice in choices]
            self.control = Select(
                options, value=value if value in choices else choices[0], allow_blank=False, compact=True
            )
        else:
            suggester = SuggestFromList(suggestions, case_sensitive=False) if suggestions else None
            self.control = Input(value, unset, compact=True, suggester=suggester)

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Label(Text(self.label), classes="name")
            yield self.control
        yield self.problem

    @property
    def value(self) -> str:
        return str(self.control.value).strip()

    @value.setter
    def value(self, text: str) -> None:
        self.control.value = text

    def mark(self, error: object = "") -> None:
        self.problem.say(error)
        self.set_class(bool(error), "-bad")
