"""A tree as an outline, a row for each node."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from tuil.views.canvas import Canvas
from tuil.views.style import ACCENT, FAINT, action_text, mix_bar, percent, plural, spaced
from tuil_core.export.palette import colour
from tuil_core.schema import Array
from tuil_core.tree import Leaf, Tree
from tuil_core.tree.layout import centres
from tuil_core.tree.stats import NodeStats
from tuil_core.tree.text import label, live_predicate, predicate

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


def diagram(tree: Tree, active: Container[int], width: int, height: int) -> list[Text]:
    """The tree from the top down, with its active path in bold. Nothing if it does not fit."""
    if 3 * tree.depth + 1 > height or len(tree) > width:
        return []
    texts = [label(node, tree.schema) for node in tree.nodes]
    if any(cell_len(text) != len(text) for text in texts):
        return []
    middles = centres(tree, [len(text) + 2 for text in texts], 1)
    used = max(middle + len(text) / 2 + 1 for middle, text in zip(middles, texts, strict=True))
    if used > width:
        return []
    canvas, xs = Canvas(width, 3 * tree.depth + 1, 0, 1, 0, 1), [int(middle + (width - used) / 2) for middle in middles]
    for place, node in sorted(enumerate(tree.nodes), key=lambda item: item[0] in active):
        x, row, lit = xs[place], 3 * tree.depths[place], place in active
        ink = colour(tree.schema.actions, node.action) if isinstance(node, Leaf) else ""
        canvas.put(
            x - len(texts[place]) // 2 - 1, row, f" {texts[place]} ", f"bold reverse {ink or ACCENT}" if lit else ink
        )
        if place:
            above, true = xs[tree.parents[place]], tree.parents[place] == place - 1
            corners, line, stem, joint = ("┏┓", "━", "┃", "┹" if true else "┺") if lit else ("┌┐", "─", "│", "┴")
            run = line * (abs(x - above) - 1)
            branch = corners[0] + run + joint if true else joint + run + corners[1]
            canvas.put(min(x, above), row - 2, branch, ACCENT if lit else FAINT)
            canvas.put(x - 4 * true, row - 1, f"yes {stem}" if true else f"{stem} no", ACCENT if lit else FAINT)
    return canvas.lines()
