"""A table of rows to choose from."""

from collections.abc import Iterable, Sequence

from rich.text import Text
from textual.binding import Binding
from textual.widgets import DataTable


class Table(DataTable[Text]):
    ALLOW_MAXIMIZE = True
    BINDINGS = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
        Binding("g", "scroll_top", show=False),
        Binding("G", "scroll_bottom", show=False),
    ]

    def __init__(self, title: str) -> None:
        super().__init__(cursor_type="row", classes="box", cursor_foreground_priority="css")
        self.border_title = title
        self._filled: list[Sequence[str]] = []

    def fill(self, header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
        """The cursor keeps its index. Columns after the first few are flush right."""

        def cells(row: Sequence[str]) -> list[Text]:
            return [Text(cell, justify="left" if index < left else "right") for index, cell in enumerate(row)]

        if (content := [header, *rows]) == self._filled:
            return
        self._filled, index = content, self.cursor_row
        self.clear(columns=True)
        self.add_columns(*cells(header))
        self.add_rows(map(cells, content[1:]))
        self.move_cursor(row=index)
