"""The saved runs."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Footer, Input

from tuil.app.screens.base import Bar, Page, key
from tuil.app.screens.pair import PairScreen
from tuil.app.widgets.dialogs import Ask, Then
from tuil.app.widgets.field import Field
from tuil.app.widgets.pane import Pane
from tuil.app.widgets.table import Table
from tuil.app.widgets.tree_view import TreeView
from tuil.views.style import plural
from tuil.views.summary import RUN_COLUMNS, run_cells, run_lines
from tuil_core.base.errors import InputError, TuilError, printable
from tuil_core.runs import Run, scan_runs
from tuil_core.runs.folder import delete_run
from tuil_core.workflows.configure import command_line

_ORDERS: tuple[Callable[[Run], Any], ...] = (
    lambda run: run.name,
    lambda run: run.env_name,
    lambda run: run.origin,
    lambda run: -run.result.score.mean if run.result and run.result.score else math.inf,
    lambda run: -(run.result.fidelity or 0) if run.result else math.inf,
    lambda run: run.result.nodes if run.result else math.inf,
    lambda run: -run.created.timestamp(),
)


class RunsScreen(Page):
    AUTO_FOCUS = "Table"
    HINTS = [("↑ ↓ j k g G", "Choose a run"), ("enter", "Step through it")]
    BINDINGS = [
        key("slash", "filter", "Filter", "Show only the runs with these words", show=True),
        key("s", "sort", "Sort", "Sort by the next column; so does a click on a heading", show=True),
        key("S", "reverse", "Reverse", "Reverse the order"),
        key("c", "compare", "Side by side", "Mark this run, then press it on another to see both", show=True),
        key("a,A", "audit", "Audit", "See where the tree is not the agent, and look for the agent's faults", show=True),
        key("r", "rename", "Rename", "Give this run another name", show=True),
        key("d,delete", "delete", "Delete", "Delete this run, after asking", show=True),
        key("y", "copy", "Copy", "Copy the tuil train line that repeats this run"),
        key("escape", "clear", "Clear", "Clear the filter and the mark"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.runs, self.listed, self.broken = list[Run](), list[Run | Path](), dict[Path, InputError]()
        self.order, self.reverse = len(_ORDERS) - 1, False
        self.marked: Run | None = None
        self._stale = True
        self.table, self.facts, self.viewer = Table("Runs"), Pane("Result", wrap=True), TreeView()
        self.filter = Input(placeholder="/ to filter", compact=True, id="filter")

    def compose(self) -> ComposeResult:
        yield Bar.of_pages("Runs")
        yield self.filter
        yield self.table
        yield Horizontal(self.facts, self.viewer, id="preview")
        yield Footer(compact=True, show_command_palette=False)

    def on_screen_resume(self) -> None:
        self._stale = True
        self.call_after_refresh(self.reload)

    def on_resize(self) -> None:
        self._list()

    def reload(self) -> None:
        if self.is_active and self._stale:  # a first visit resumes the screen twice
            self._stale = False
            self.runs, self.broken = scan_runs()
            self._list()

    def _list(self) -> None:
        words, chosen = self.filter.value.lower().split(), self.chosen
        rows: dict[Run | Path, list[str]] = {
            run: run_cells(run) for run in sorted(self.runs, key=_ORDERS[self.order], reverse=self.reverse)
        }
        rows |= {path: [f"{printable(path.name)} (unreadable)", *"------"] for path in self.broken}
        rows = {item: cells for item, cells in rows.items() if all(word in " ".join(cells).lower() for word in words)}
        self.listed, narrow = list(rows), self.size.width < 110
        for item, cells in rows.items():
            cells[0] = "● " * (self.marked is not None and _path(item) == self.marked.path) + cells[0]
        header = [
            name + (" ▼" if self.reverse else " ▲") * (index == self.order) for index, name in enumerate(RUN_COLUMNS)
        ]
        self._columns = [
            index for index in range(len(header)) if not narrow or index not in (1, 2) or index == self.order
        ]
        self.table.fill(
            [header[n] for n in self._columns],
            ([cells[n] for n in self._columns] for cells in rows.values()),
            len(self._columns) - 4,
        )
        self.table.border_subtitle = plural(len(rows), "run")
        paths = list(map(_path, self.listed))
        if chosen and _path(chosen) in paths:
            self.table.move_cursor(row=paths.index(_path(chosen)))
        self.on_data_table_row_highlighted()

    @property
    def chosen(self) -> Run | Path | None:
        return self.listed[self.table.cursor_row] if self.table.cursor_row < len(self.listed) else None

    def on_data_table_row_highlighted(self) -> None:
        self.viewer.clear("")
        if isinstance(run := self.chosen, Run):
            self.facts.show_lines(*run_lines(run), figures=True)
            try:
                self.viewer.show_tree(run.tree, run.stats())
            except TuilError as error:
                self.viewer.clear(str(error))
        elif run:
            self.facts.show_hint(str(self.broken[run]))
        else:
            self.facts.show_hint(
                "No run matches. Press escape." if self.runs else "There are no runs yet. Press F2 to train one."
            )

    def on_data_table_row_selected(self) -> None:
        if isinstance(run := self.chosen, Run) and run.has_tree:
            self.tuil.debug_run(run)

    def on_data_table_header_selected(self, event: Table.HeaderSelected) -> None:
        column = self._columns[event.column_index]
        self.order, self.reverse = column, column == self.order and not self.reverse
        self._list()

    def on_input_changed(self) -> None:
        self._list()

    def on_input_submitted(self) -> None:
        self.table.focus()

    def action_filter(self) -> None:
        self.filter.focus()

    def action_clear(self) -> None:
        self.filter.value, self.marked = "", None
        self.table.focus()
        self._list()

    def action_sort(self) -> None:
        self.order, self.reverse = (self.order + 1) % len(_ORDERS), False
        self._list()

    def action_reverse(self) -> None:
        self.reverse = not self.reverse
        self._list()

    def action_compare(self) -> None:
        if not (isinstance(run := self.chosen, Run) and run.has_tree):
            return
        first, self.marked = self.marked, None if self.marked else run
        if first is None:
            self.tell("Marked. Press c on another run.")
        elif first.path != run.path:
            self.app.clear_notifications()
            self.app.push_screen(PairScreen(first, run))
        self._list()

    def action_audit(self) -> None:
        if isinstance(run := self.chosen, Run) and run.has_tree:
            self.tuil.audit_run(run)

    def action_copy(self) -> None:
        if isinstance(run := self.chosen, Run):
            self.app.copy_to_clipboard(line := command_line(run.settings))
            self.tell(f"Copied: {line}")

    def action_rename(self) -> None:
        if isinstance(run := self.chosen, Run):

            def accept(values: dict[str, str]) -> Then:
                self.listed[self.listed.index(run)], self.marked = run.rename(values["name"]), None
                return None

            self.app.push_screen(Ask("Rename", [Field("name", "name", run.name)], accept, verb="Rename"))

    def action_delete(self) -> None:
        if run := self.chosen:

            def accept(values: dict[str, str]) -> Then:
                self.marked = None
                run.delete() if isinstance(run, Run) else delete_run(run)
                return None

            self.app.push_screen(Ask("Delete", [], accept, f"Delete {run.name}? This cannot be undone.", "Delete"))


def _path(item: Run | Path) -> Path:
    return item.path if isinstance(item, Run) else item
