"""A tree as an outline, a row for each node."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from rich.text import Text

from tuil.views.style import ACCENT, FAINT, action_text, mix_bar, percent, plural, spaced
from tuil_core.schema import Array
from tuil_core.tree import Leaf, Tree
from tuil_core.tree.stats import NodeStats
from tuil_core.tree.text import live_predicate, predicate

_DEEPEST_GUIDE = 12  # levels of indentation that are drawn


class Row(NamedTuple):
    node: int
    guide: str
    folded: bool


def outline(tree: Tree, folded: Container[int] = ()) -> Iterator[Row]:
    """The rows that show when some tests are folded."""
    waiting = [(0, "", "")]
    while waiting:
        node, stem, branch = waiting.pop()
        closed = node in folded and tree.ends[node] > node + 1
        yield Row(
            node, (stem if len(stem) <= 2 * _DEEPEST_GUIDE else "⋯ " + stem[2 - 2 * _DEEPEST_GUIDE :]) + branch, closed
        )
        if tree.ends[node] > node + 1 and not closed:
            stem += ("│ " if branch.startswith("├") else "  ") * bool(node)
            true, false = tree.children(node)
            waiting += [(false, stem, "└ no  "), (true, stem, "├ yes ")]


def folds_to_fit(tree: Tree, rows: int) -> set[int]:
    """The tests to fold so that whole levels show, in about this many rows."""
    if len(tree) <= rows:
        return set()
    deepest = max(1, sorted(tree.depths)[rows] - 1)
    return {node for node, _ in tree.tests() if tree.depths[node] >= deepest}


def row_text(tree: Tree, row: Row, stats: NodeStats | None = None, state: Array | None = None, width: int = 0) -> Text:
    """A node. With a state it is on the active path, and shows its live value. Its figures show where they fit."""
    node, schema = tree.nodes[row.node], tree.schema
    text = Text.assemble((row.guide, FAINT if state is None else ACCENT))
    if isinstance(node, Leaf):
        text.append(action_text(schema.actions, node.action))
    elif state is None:
        text.append(predicate(node, schema))
    else:
        text.append(live_predicate(node, schema, state), "bold")
    if row.folded:
        text.append(f" ⊞ {tree.ends[row.node] - row.node - 1}", FAINT)
    if stats is None or not stats.count[0]:
        return text
    figures = Text(f"{percent(stats.share[row.node]):>4}", FAINT)
    if not schema.actions.continuous:
        figures = Text.assemble(figures, " ", mix_bar(schema.actions, stats.mix[row.node], 5 if width < 60 else 8))
    if width >= 64 and not isinstance(node, Leaf):
        mostly = Text.assemble((f"{schema.actions.describe(stats.action(row.node))} ", FAINT), figures)
        figures = mostly if text.cell_len + mostly.cell_len < width - 1 else figures
    return spaced(text, figures, width)


def tree_lines(tree: Tree, stats: NodeStats | None = None, width: int = 0, most: int = 200) -> list[Text]:
    return [row_text(tree, row, stats, None, width) for row in outline(tree, folds_to_fit(tree, most))]


def size_text(tree: Tree) -> str:
    return f"{plural(len(tree), 'node')}, depth {tree.depth}"
