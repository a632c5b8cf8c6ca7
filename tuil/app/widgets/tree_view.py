"""The collapsible tree. A row's text is made only when it is in sight, so size costs nothing."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from rich.text import Text
from textual.binding import Binding
from textual.events import Click
from textual.geometry import Region
from textual.message import Message

from tuil.app.widgets.pane import Pane
from tuil.views.style import ACCENT
from tuil.views.tree import Row, diagram, folds_to_fit, outline, row_height, row_lines, size_text
from tuil_core.base.arrays import Array
from tuil_core.tree import Tree
from tuil_core.tree.stats import NodeStats

_OPEN_ROWS = 63


class TreeView(Pane):
    """`cursor` is a node. `active` is the highlighted path, which opens whatever the viewer has not folded by hand."""

    BINDINGS = [
        Binding("down,j", "move(1)", show=False),
        Binding("up,k", "move(-1)", show=False),
        Binding("pagedown", "move(10)", show=False),
        Binding("pageup", "move(-10)", show=False),
        Binding("enter", "fold(None)", show=False),
        Binding("left,h", "fold(True)", show=False),
        Binding("right,l", "fold(False)", show=False),
    ]

    class Moved(Message):
        """The cursor is on another node."""

    def __init__(self, title: str = "Tree", id: str | None = "tree") -> None:
        super().__init__(title, id)
        self.shown: Tree | None = None
        self.stats: NodeStats | None = None
        self.state: Array | None = None
        self.cursor, self.active, self.rows = 0, list[int](), list[Row]()
        self.folded, self._by_hand, self._row_of = set[int](), set[int](), dict[int, int]()
        self._starts, self._heights = list[int](), dict[int, int]()  # each row's first line; each node's lines
        self._laid_out: object = None
        self._still: dict[tuple[Row, int, str], Text] = {}  # the lines that are off the path

    def show_tree(self, tree: Tree, stats: NodeStats | None = None, state: Array | None = None) -> None:
        changed = tree is not self.shown and (self.shown is None or tree.ends != self.shown.ends)
        if changed:
            self.folded, self._by_hand = folds_to_fit(tree, _OPEN_ROWS), set()
            self.cursor = min(self.cursor, len(tree) - 1)
        if stats is not self.stats:
            self._still = {}
        self.shown, self.stats, self.state = tree, stats, state
        before, self.active = self.active, [] if state is None else tree.path(state)
        opening = self.folded.intersection((*self.active, *tree.lineage(self.cursor)[:-1])) - self._by_hand
        if changed or opening:
            self.folded -= opening
            self._outline()
        self.caption(size_text(tree))
        self.show(partial(self._lay_out, tree))
        if self.active and self.active != before:
            self._reveal(next(node for node in reversed(self.active) if node in self._row_of))

    def clear(self, hint: str) -> None:
        self.shown, self.rows = None, []
        self.caption("")
        self.show_hint(hint)

    def _outline(self) -> None:
        assert self.shown is not None
        self.rows = list(outline(self.shown, self.folded))
        self._row_of = {row.node: index for index, row in enumerate(self.rows)}
        self._starts = []

    def _reveal(self, node: int) -> None:
        if self._starts:
            first, last = self._starts[self._row_of[node]], self._starts[self._row_of[node] + 1]
            self.scroll_to_region(Region(0, first, 1, last - first), animate=False, immediate=True)

    def _lay_out(self, tree: Tree, width: int, height: int) -> Sequence[Text]:
        """The outline and, where there is room below it, the diagram."""
        if self._laid_out != (now := (tree.nodes, width, self.state is None)):
            self._laid_out, self._heights, self._starts, self._still = now, {}, [], {}
        if not self._starts:
            for row in (row for row in self.rows if row.node not in self._heights):
                self._heights[row.node] = row_height(tree, row, width - 1, live=self.state is not None)
            self._starts = [0, *accumulate(self._heights[row.node] for row in self.rows)]
        spare = height - self._starts[-1]
        drawn = diagram(tree, self.active, width, spare - 1) if len(tree) > 1 else []
        below = [Text()] * ((spare + 1 - len(drawn)) // 2) + drawn if drawn else []
        return _Lazy(self._starts[-1], partial(self._line, tree, width), below)

    def _row_at(self, line: int) -> int:
        return bisect_right(self._starts, line) - 1

    def _line(self, tree: Tree, width: int, line: int) -> Text:
        row = self.rows[index := self._row_at(line)]
        lit, style = row.node in self.active, ""
        if row.node == self.cursor and (self.has_focus or self.state is not None):
            style = "reverse" if self.has_focus else "underline"
        within = line - self._starts[index]
        if lit or (text := self._still.get((row, within, style))) is None:
            lines = row_lines(
                tree, row, self.stats, self.state if lit else None, width - 1, self._heights[row.node], style
            )
            text = Text.assemble(("▶" if lit and not within else " ", ACCENT), lines[within])
            if not lit:
                self._still[row, within, style] = text
        return text

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()

    def move_to(self, node: int) -> None:
        self.cursor = node
        self.redraw()
        self._reveal(node)
        self.post_message(self.Moved())

    def action_move(self, rows: int) -> None:
        if self.rows:
            self.move_to(self.rows[min(max(self._row_of[self.cursor] + rows, 0), len(self.rows) - 1)].node)

    def action_fold(self, fold: bool | None) -> None:
        """Fold, unfold or toggle. Where there is nothing to do, left goes to the parent and right to the child."""
        if (tree := self.shown) is None:
            return
        node, is_test = self.cursor, tree.ends[self.cursor] > self.cursor + 1
        if is_test and fold != (node in self.folded):
            self.folded ^= {node}
            self._by_hand = (self._by_hand | {node}) & self.folded
            self._outline()
        elif fold is not None:
            node = max(0, tree.parents[node]) if fold else node + is_test
        self.move_to(node)

    def on_click(self, event: Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and 0 <= (index := self._row_at(offset.y + self.scroll_offset.y)) < len(self.rows):
            self.move_to(self.rows[index].node)
            if event.chain == 2:
                self.action_fold(None)


class _Lazy(Sequence[Text]):
    def __init__(self, count: int, make: Callable[[int], Text], rest: list[Text]) -> None:
        self.made, self.make, self.rest = count, make, rest

    def __len__(self) -> int:
        return self.made + len(self.rest)

    def __getitem__(self, index: Any) -> Any:
        return self.make(index) if index < self.made else self.rest[index - self.made]
