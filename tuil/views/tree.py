"""A tree as an outline, a row for each node."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from tuil.views.canvas import Canvas
from tuil.views.style import ACCENT, FAINT, mix_bar, percent, plural
from tuil_core.base.arrays import Array
from tuil_core.tree import Leaf, Tree
from tuil_core.tree.layout import centres
from tuil_core.tree.palette import colour
from tuil_core.tree.stats import NodeStats
from tuil_core.tree.text import broken, label, live_predicate, predicate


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
        yield Row(node, stem + branch, closed)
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


def _guide(row: Row, width: int) -> str:
    """Deep indentation gives way to the text, and the depth stands in its index."""
    most = max(12, width // 5 * 2)
    return row.guide if len(row.guide) <= most else f"{len(row.guide) // 2 - 2}⋯ ".rjust(most - 6) + row.guide[-6:]


def _stem(row: Row, guide: str) -> str:
    """The guide of a row's later lines."""
    branch = ("│ " if "├" in guide else "  ") * bool(row.node)
    return (re.sub(r"[\d⋯]", " ", guide[:-6]) + branch + ("  " if row.folded else "│ ")).ljust(len(guide))


def row_height(tree: Tree, row: Row, width: int, *, live: bool) -> int:
    """With room for a live value if asked, so that rows stay put as the path moves."""
    node = tree.nodes[row.node]
    if isinstance(node, Leaf):
        return 1
    text = predicate(node, tree.schema)
    if live:
        value = " -0.00000" if node.feature is not None else " = -0.00000"
        text = text.replace(" ≤", f"{value} ≤") + " ✗" if " ≤" in text else f"{text} (now aboard) ✗"
    return len(broken(text, width - len(_guide(row, width)), cell_len))


def row_lines(
    tree: Tree, row: Row, stats: NodeStats | None, state: Array | None, width: int, height: int = 0, style: str = ""
) -> list[Text]:
    """A node on `height` lines, or on as many as it needs. With a state it is on the active path."""
    node, schema, guide = tree.nodes[row.node], tree.schema, _guide(row, width)
    if isinstance(node, Leaf):
        pieces, ink = [schema.actions.describe(node.action)], f"bold {colour(schema.actions, node.action)}"
    else:
        words = predicate(node, schema) if state is None else live_predicate(node, schema, state)
        pieces, ink = broken(words, width - len(guide), cell_len), "" if state is None else "bold"
    height = height or len(pieces)
    pieces = [*pieces, *[""] * height][: height - 1] + [" ".join(pieces[height - 1 :])]  # noqa: RUF005
    guides = [guide] if height == 1 else [guide, *[_stem(row, guide)] * (height - 1)]
    shade = FAINT if state is None else ACCENT
    lines = [
        Text().append_tokens([(lead, shade), (piece, f"{ink} {style}".strip())])
        for lead, piece in zip(guides, pieces, strict=True)
    ]
    if row.folded:
        lines[-1].append(f" ⊞ {tree.ends[row.node] - row.node - 1}", FAINT)
    if stats is not None and stats.count[0]:
        _add_figures(lines[-1], stats, row.node, width)
    return lines


def _add_figures(text: Text, stats: NodeStats, node: int, width: int) -> None:
    """At the line's end: a test's usual action, the share of the states, and the mix of their labels."""
    actions, words = stats.tree.schema.actions, f"{percent(stats.share[node]):>4}"
    cells = 0 if actions.continuous else 5 if width < 60 else 8
    words += " " * bool(cells)
    room = width - cells - text.cell_len
    if width >= 64 and not isinstance(stats.tree.nodes[node], Leaf):
        longer = f"{actions.describe(stats.action(node))} {words}"
        words = longer if cell_len(longer) < room - 1 else words
    if (gap := room - cell_len(words)) > 0:
        text.append(" " * gap + words, FAINT)
        text.append_tokens(mix_bar(actions, stats.mix[node], cells) if cells else ())


def tree_lines(tree: Tree, stats: NodeStats | None = None, width: int = 80, most: int = 200) -> list[Text]:
    return [
        line for row in outline(tree, folds_to_fit(tree, most)) for line in row_lines(tree, row, stats, None, width)
    ]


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
    for index, node in sorted(enumerate(tree.nodes), key=lambda item: item[0] in active):
        x, row, lit = xs[index], 3 * tree.depths[index], index in active
        ink = colour(tree.schema.actions, node.action) if isinstance(node, Leaf) else ""
        canvas.put(
            x - len(texts[index]) // 2 - 1, row, f" {texts[index]} ", f"bold reverse {ink or ACCENT}" if lit else ink
        )
        if index:
            above, true = xs[tree.parents[index]], tree.parents[index] == index - 1
            corners, line, stem, joint = ("┏┓", "━", "┃", "┹" if true else "┺") if lit else ("┌┐", "─", "│", "┴")
            run = line * (abs(x - above) - 1)
            branch = corners[0] + run + joint if true else joint + run + corners[1]
            canvas.put(min(x, above), row - 2, branch, ACCENT if lit else FAINT)
            canvas.put(x - 4 * true, row - 1, f"yes {stem}" if true else f"{stem} no", ACCENT if lit else FAINT)
    return canvas.lines()
