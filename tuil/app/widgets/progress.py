"""One line: what a job is doing, and how far it is."""

from rich.text import Text
from textual.widgets import Static

from tuil.views.style import ACCENT, FAINT
from tuil_core.base.errors import printable

_WIDTH = 12


class ProgressLine(Static):
    DEFAULT_CSS = "ProgressLine { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }"

    def say(self, stage: str, fraction: float | None = None) -> None:
        done = round(_WIDTH * (fraction or 0))
        bar = () if fraction is None else (("━" * done, ACCENT), ("─" * (_WIDTH - done) + " ", FAINT))
        self.update(Text.assemble(*bar, printable(stage)), layout=False)
