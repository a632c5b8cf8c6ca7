"""What every full screen shares."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Static

from tuil.app.widgets.dialogs import Ask, Then
from tuil.app.widgets.field import Field
from tuil_core.base.errors import InputError, TuilError, printable

if TYPE_CHECKING:
    from tuil.app.main import TuilApp


def key(keys: str, action: str, name: str, explanation: str, *, show: bool = False, priority: bool = False) -> Binding:
    """A binding that the help and the command palette list."""
    return Binding(keys, action, name, show=show, tooltip=explanation, id=action, priority=priority)


class Bar(Static):
    """The top line."""

    @classmethod
    def of_pages(cls, current: str) -> "Bar":
        tabs = (
            f"[b reverse] F{number} {name} [/]"
            if name == current
            else f"[@click=app.page('{name.lower()}')] F{number} {name} [/]"
            for number, name in enumerate(("Train", "Runs", "Compare"), start=2)
        )
        return cls(f"[b $primary]tuil[/]  {' '.join(tabs)}")


class Page(Screen[None]):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (130, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (36, "-tall")]
    ALLOW_SELECT = False
    HINTS: list[tuple[str, str]] = []  # keys that belong to its widgets, for the help
    BINDINGS = [key("m", "toggle_maximised", "Maximise", "Let the focused pane fill the screen, or restore it")]

    @property
    def tuil(self) -> "TuilApp":
        return cast("TuilApp", self.app)

    @property
    def unsaved(self) -> bool:
        return False

    def tell(self, message: str) -> None:
        self.app.clear_notifications()
        self.notify(printable(message), markup=False, timeout=4)

    def complain(self, error: TuilError) -> None:
        self.notify(printable(error), severity="error", markup=False, timeout=12)

    def confirm_loss(self, then: Callable[[], Any]) -> None:
        self.app.push_screen(Ask("Unsaved edits", [], lambda values: then, "Leave and lose the edits?", "Leave"))

    def ask_to_save(self, title: str, name: str, save: Callable[..., Any]) -> None:
        """Ask for a file's name, and before replacing one. Then call `save(path, overwrite=...)`."""

        def write(path: str, *, overwrite: bool = False) -> Then:
            if not path:
                raise InputError("Give the file a name.")
            if Path(path).expanduser().is_file() and not overwrite:
                replace = Ask("Replace it?", [], lambda _: write(path, overwrite=True), f"{path} exists.", "Replace")
                return lambda: self.app.push_screen(replace)
            save(path, overwrite=overwrite)
            return lambda: self.tell(f"Saved in {Path(path).expanduser().absolute()}")

        self.app.push_screen(
            Ask(title, [Field("file", "file", name)], lambda values: write(values["file"]), verb="Save")
        )

    def action_back(self) -> None:
        if self.unsaved:
            self.confirm_loss(self.app.pop_screen)
        else:
            self.app.pop_screen()

    def action_toggle_maximised(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused:
            self.maximize(self.focused, container=False)
