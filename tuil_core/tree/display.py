"""A tree in a notebook or a page: its picture, or the top levels of one too large for that."""

from collections.abc import Collection
from html import escape

from tuil_core.base.markup import paragraph
from tuil_core.tree.nodes import Leaf
from tuil_core.tree.picture import to_svg
from tuil_core.tree.text import label
from tuil_core.tree.tree import Tree

MOST_SHOWN = 127


def tree_html(tree: Tree, path: Collection[int] = ()) -> str:
    """`path` holds the nodes to stress."""
    if len(tree) <= MOST_SHOWN:
        return f'<div class="scroll">{to_svg(tree, "A decision tree", path)}</div>'
    levels, lines = sorted(tree.depths)[MOST_SHOWN], []
    for index, (node, depth) in enumerate(zip(tree.nodes, tree.depths, strict=True)):
        if depth < levels:
            answer = "" if not index else "yes: " if tree.parents[index] == index - 1 else "no: "
            more = " …" * (depth == levels - 1 and not isinstance(node, Leaf))
            line = escape(f"{'  ' * depth}{answer}{label(node, tree.schema)}{more}")
            lines.append(f"<b>{line}</b>" if index in path else line)
    outline = "\n".join(lines)
    return paragraph(f"The top {levels} levels of {len(tree):,} nodes.", "note") + f"<pre>{outline}</pre>"
