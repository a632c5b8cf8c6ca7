"""A table of rows to choose from."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.cells import cell_len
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
        self._filled: object = None

    def fill(
        self, header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1, widths: Sequence[int] = ()
    ) -> None:
        """The cursor keeps its index. Columns after the first few are flush right."""

        def cells(row: Sequence[str]) -> list[Text]:
            return [Text(cell, justify="left" if index < left else "right") for index, cell in enumerate(row)]

        if ((content := [header, *rows]), widths) == self._filled:
            return
        self._filled, index = (content, widths), self.cursor_row
        self.clear(columns=True)
        for label, width in zip_longest(cells(header), widths):
            self.add_column(label, width=width)
        for row in content[1:]:
            self.add_row(*cells(row), height=1 + max(cell.count("\n") for cell in row))
        self.move_cursor(row=index)

    def fill_wrapped(self, header: Sequence[str], rows: Sequence[Sequence[str]], width: int) -> None:
        """Long cells take several lines, so that all fits in this width. The last column gets what the others leave."""
        columns = list(zip(header, *rows, strict=True))[:-1]
        widths = [min(width // 3, max(map(cell_len, column))) for column in columns]
        widths.append(max(16, width - 5 - sum(widths) - 2 * len(widths)))

        def wrapped(cell: str, room: int) -> str:
            return cell if cell_len(cell) <= room else "\n".join(map(str, Text(cell).wrap(self.app.console, room)))

        self.fill(header, ([*map(wrapped, row, widths)] for row in rows), len(header), widths)
