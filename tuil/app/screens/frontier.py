"""Return and agreement against size. Picking a point opens that tree."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Footer

from tuil.app.screens.base import Bar, Page, key
from tuil.app.widgets.pane import Pane
from tuil.app.widgets.table import Table
from tuil.app.widgets.tree_view import TreeView
from tuil.views.charts import frontier_chart
from tuil.views.summary import FRONTIER_COLUMNS, frontier_cells, run_title
from tuil_core.base.errors import TuilError
from tuil_core.runs import Run


class FrontierScreen(Page):
    AUTO_FOCUS = "Table"
    HINTS = [("↑ ↓ j k", "Choose a size"), ("enter", "Open that tree")]
    BINDINGS = [key("escape", "back", "Close", "Go back", show=True)]

    def __init__(self, run: Run, open_round: Callable[[int], None]) -> None:
        super().__init__()
        self.run, self.open_round, self.points = run, open_round, run.frontier
        self.chart, self.viewer, self.table = (
            Pane("Return and agreement against size"),
            TreeView(),
            Table("Enter opens a tree"),
        )

    def compose(self) -> ComposeResult:
        yield Bar(run_title(self.run))
        yield Horizontal(self.chart, self.viewer)
        yield self.table
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self.table.fill(FRONTIER_COLUMNS, map(frontier_cells, self.points), left=0)
        self.table.move_cursor(
            row=next((n for n, point in enumerate(self.points) if point.nodes == len(self.run.tree)), 0)
        )
        if len(self.points) == 1:
            self.table.border_subtitle = "Train with auto and no size to get more points"

    def on_data_table_row_highlighted(self, event: Table.RowHighlighted) -> None:
        number, expert = self.points[event.cursor_row].round, self.run.expert_return
        self.chart.show(lambda width, height: frontier_chart(self.points, expert, number, width, height))
        try:
            tree = self.run.tree_of(number)
            self.viewer.show_tree(tree, self.run.stats(tree))
        except TuilError as error:
            self.viewer.clear(str(error))

    def on_data_table_row_selected(self, event: Table.RowSelected) -> None:
        self.app.pop_screen()
        self.open_round(self.points[event.cursor_row].round)
