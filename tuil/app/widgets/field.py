"""A labelled input on one line, which shows its own error below it."""

from collections.abc import Sequence
from functools import cached_property

from rich.text import Text
from textual.app import ComposeResult
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Input, Label, Select, Static

from tuil_core.base.errors import printable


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
        self.key, self.label, self.about, self.unset = key, label, about, unset
        self.choices, self.suggestions, self._text = choices, suggestions, value
        self._problem: Problem | None = None

    @cached_property
    def control(self) -> Input | Select[str]:
        """It is made when first shown. Until then the field only holds its text."""
        if self.choices:
            options = [(Text(choice or self.unset), choice) for choice in self.choices]
            return Select(options, value=self.value, allow_blank=False, compact=True)
        suggester = SuggestFromList(self.suggestions, case_sensitive=False) if self.suggestions else None
        return Input(self._text, self.unset, compact=True, suggester=suggester)

    def compose(self) -> ComposeResult:
        yield Label(Text(self.label), classes="name")
        yield self.control

    @property
    def value(self) -> str:
        if self.is_mounted:
            return str(self.control.value).strip()
        return self._text if not self.choices or self._text in self.choices else self.choices[0]

    @value.setter
    def value(self, text: str) -> None:
        self._text = text
        if self.is_mounted:
            self.control.value = text

    def mark(self, error: object = "") -> None:
        if error and self._problem is None and self.is_mounted:
            self._problem = Problem()
            self.mount(self._problem)
        if self._problem:
            self._problem.say(error)
            self.set_class(bool(error), "-bad")

    def on_descendant_focus(self) -> None:
        self.children[0].add_class("-current")

    def on_descendant_blur(self) -> None:
        self.children[0].remove_class("-current")
