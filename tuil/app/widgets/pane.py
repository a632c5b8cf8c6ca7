"""A bordered pane that shows lines from a view. It draws only while visible, and only the lines in sight."""

from collections.abc import Callable, Hashable, Sequence

from rich.text import Text
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from tuil.views.style import FAINT
from tuil.views.summary import fitted
from tuil_core.base.errors import printable

Draw = Callable[[int, int], Sequence[Text]]
"""Lines for a width and a height."""

_BLANK = Text()


class Pane(ScrollView, can_focus=True):
    ALLOW_MAXIMIZE = True
    DEFAULT_CSS = "Pane { overflow-x: hidden; overflow-y: auto; }"
    BINDINGS = [Binding("j", "scroll_down", show=False), Binding("k", "scroll_up", show=False)]

    def __init__(self, title: str, id: str | None = None, *, wrap: bool = False, classes: str = "") -> None:
        super().__init__(id=id, classes=classes)
        self.border_title, self.wrap = Content(printable(title)), wrap
        self.lines: Sequence[Text] = []
        self._draw: Draw = lambda width, height: []
        self._shown: Hashable = None
        self._rows: dict[int, Text] = {}  # those last in sight

    @property
    def text(self) -> str:
        return "\n".join(line.plain for line in self.lines)

    def show(self, draw: Draw, depends_on: Hashable = None) -> None:
        """Where `depends_on` is given, it draws again only once that has changed."""
        if depends_on is None or depends_on != self._shown:
            self._draw, self._shown = draw, depends_on
            self.redraw()

    def show_lines(self, *lines: Text, figures: bool = False) -> None:
        self.show(lambda width, height: fitted(list(lines), width) if figures else lines)

    def show_hint(self, hint: str) -> None:
        self.show(lambda width, height: Text(printable(hint), FAINT).wrap(self.app.console, width)[:])

    def caption(self, text: str) -> None:
        if self.border_subtitle != (content := Content(printable(text))).markup:
            self.border_subtitle = content

    def on_resize(self) -> None:
        self.redraw()

    def on_show(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        width, height = self.size
        if not (width and height and self.display):
            return
        crowded = len(self.lines) > height
        self.lines = self._lines(width - crowded, height)
        if len(self.lines) > height and not crowded:
            self.lines = self._lines(width - 1, height)  # beside the scroll bar
        self.virtual_size = Size(width - 1, max(height, len(self.lines)))  # a change costs a layout
        self.show_vertical_scrollbar = len(self.lines) > height  # else one from before a resize would stay
        self.repaint()

    def repaint(self) -> None:
        """Only the rows that changed, which is what keeps playback smooth on a large screen."""
        top = self.scroll_offset.y
        before, self._rows = self._rows, {index: self._line_at(index) for index in range(top, top + self.size.height)}
        for index, line in self._rows.items():
            if line != before.get(index) or line.style != before[index].style:
                self.refresh_line(index)

    def _line_at(self, index: int) -> Text:
        return self.lines[index] if index < len(self.lines) else _BLANK

    def _lines(self, width: int, height: int) -> Sequence[Text]:
        lines = self._draw(max(1, width), height)
        return [part for line in lines for part in line.wrap(self.app.console, max(1, width))] if self.wrap else lines

    def render_lines(self, crop: Region) -> list[Strip]:
        self._base = self.rich_style  # slow to work out, so once for all the lines
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        (left, top), width, style = self.scroll_offset, self.size.width, self._base
        if (line := self._rows.get(y + top)) is None:
            line = self._rows[y + top] = self._line_at(y + top)
        own = self.app.console.get_style(line.style) if line.style else None
        strip = Strip(line.render(self.app.console)).apply_style(style + own)
        return strip.crop_extend(left, left + width, style)
