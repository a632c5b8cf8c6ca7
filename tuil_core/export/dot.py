"""Graphviz."""

from tuil_core.export import Export
from tuil_core.tree import Leaf
from tuil_core.tree.palette import tint
from tuil_core.tree.text import label

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def render(export: Export) -> str:
    tree = export.tree
    lines = [
        "digraph tree {",
        '  node [shape=box, fontname="Helvetica"];',
        '  edge [fontname="Helvetica", fontsize=10];',
    ]
    for index, node in enumerate(tree.nodes):
        text = label(node, tree.schema).translate(_ESCAPES)
        if isinstance(node, Leaf):
            fill = tint(tree.schema.actions, node.action)
            lines.append(f'  n{index} [label="{text}", style="rounded,filled", fillcolor="{fill}"];')
        else:
            true, false = tree.children(index)
            lines.append(f'  n{index} [label="{text}"];')
            lines.append(f'  n{index} -> n{true} [label=" yes"]; n{index} -> n{false} [label=" no"];')
    return "\n".join([*lines, "}", ""])
