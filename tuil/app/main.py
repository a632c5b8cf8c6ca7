"""The app: three main screens, with the debugger on top of any of them."""

from collections.abc import Iterable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.screen import Screen
from textual.theme import Theme

from tuil.app.screens.base import Page, key
from tuil.app.widgets.dialogs import Sheet

if TYPE_CHECKING:
    from tuil_core.runs import Run

_SIGNALS: dict[str, Any] = {"secondary": "#0072b2", "warning": "#e69f00", "error": "#d55e00", "success": "#009e73"}
THEMES = (
    Theme(
        "tuil-dark",
        "#56b4e9",
        accent="#e69f00",
        foreground="#e2e5e9",
        background="#14171c",
        surface="#1b1f26",
        panel="#262c36",
        **_SIGNALS,
    ),
    Theme(
        "tuil-light",
        "#0072b2",
        accent="#b35000",
        foreground="#1c2026",
        background="#fcfcfb",
        surface="#f0f1f2",
        panel="#dfe3e8",
        dark=False,
        **_SIGNALS,
    ),
)


def _screen(module: str, name: str, *arguments: Any, **keywords: Any) -> Page:
    """Screens load on first use, so that the first frame waits for none of the others."""
    screen: Page = getattr(import_module(f"tuil.app.screens.{module}"), name)(*arguments, **keywords)
    return screen


class TuilApp(App[None]):
    TITLE = "tuil"
    CSS_PATH = "app.tcss"
    MODES = {name: partial(_screen, name, f"{name.title()}Screen") for name in ("train", "runs", "compare")}
    BINDINGS = [
        key("question_mark,f1", "help", "Help", "List the keys of this screen", show=True),
        key("q", "quit", "Quit", "Stop any training, keep its best tree, and leave", show=True),
        key("f2", "page('train')", "Train", "Go to the training form"),
        key("f3", "page('runs')", "Runs", "Go to the saved runs"),
        key("f4", "page('compare')", "Compare", "Go to comparisons and studies"),
        key("ctrl+t", "toggle_dark", "Theme", "Switch between light and dark"),
    ]

    def __init__(self, run: "Run | None" = None, **episode: Any) -> None:
        """With a run, it opens in the debugger. `episode` holds the keywords of its `show_case`."""
        super().__init__()
        self._first, self._episode = run, episode
        self.animation_level = "none"
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = THEMES[0].name

    async def on_mount(self) -> None:
        await self.switch_mode("runs" if self._first else "train")
        if self._first:
            self.debug_run(self._first, **self._episode)

    def debug_run(self, run: "Run", **episode: Any) -> None:
        self.push_screen(_screen("debug", "DebugScreen", run, **episode))

    def audit_run(self, run: "Run") -> None:
        self.push_screen(_screen("audit", "AuditScreen", run))

    async def action_page(self, name: str) -> None:
        while len(self.screen_stack) > 1:
            screen = self.screen
            if isinstance(screen, Page) and screen.unsaved:
                screen.action_back()
                return
            await self.pop_screen()
        await self.switch_mode(name)

    async def action_quit(self) -> None:
        if unsaved := next((page for page in self.screen_stack if isinstance(page, Page) and page.unsaved), None):
            unsaved.confirm_loss(self.exit)
        else:
            self.exit()

    def action_toggle_dark(self) -> None:
        self.theme = THEMES[self.current_theme.dark].name

    def _commands(self, screen: Screen[Any]) -> list[Binding]:
        """The help and the command palette both come from the bindings."""
        kinds = [*(kind for kind in reversed(type(screen).__mro__) if kind is not Page), Page]
        declared = (binding for kind in kinds for binding in vars(kind).get("BINDINGS", ()))
        return [binding for binding in (*declared, *self.BINDINGS) if isinstance(binding, Binding) and binding.id]

    def action_help(self) -> None:
        if isinstance(self.screen, Page):
            rows = [(self._keys(binding), binding.tooltip) for binding in self._commands(self.screen)]
            self.push_screen(Sheet("Keys", [*self.screen.HINTS, *rows, ("^p", "Search all commands")]))

    def _keys(self, binding: Binding) -> str:
        return " ".join(self.get_key_display(Binding(name, "")) for name in binding.key.split(","))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for binding in self._commands(screen):
            action = partial(self.run_action, binding.action, self if binding in self.BINDINGS else screen)
            yield SystemCommand(binding.description, binding.tooltip, action)
        yield SystemCommand(
            "Screenshot", "Save this screen as an SVG picture", lambda: self.set_timer(0.1, self.deliver_screenshot)
        )
