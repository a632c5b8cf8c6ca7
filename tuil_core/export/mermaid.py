"""A Mermaid flowchart."""

import re

from tuil_core.export import Export
from tuil_core.tree import Leaf
from tuil_core.tree.palette import tint
from tuil_core.tree.text import label

_SPECIAL = re.compile(r"[^\w .,+=≤−·-]|(?<![^\W_])_|_(?![^\W_])")  # an underscore at a word's edge is Markdown


def render(export: Export) -> str:
    tree, lines = export.tree, ["flowchart TD"]
    for index, node in enumerate(tree.nodes):
        text = _SPECIAL.sub(lambda found: f"#{ord(found[0])};", label(node, tree.schema))
        if isinstance(node, Leaf):
            lines += [
                f'  n{index}(["{text}"])',
                f"  style n{index} fill:{tint(tree.schema.actions, node.action)},color:#000",
            ]
        else:
            true, false = tree.children(index)
            lines += [f'  n{index}["{text}"]', f"  n{index} -->|yes| n{true}", f"  n{index} -->|no| n{false}"]
    return "\n".join([*lines, ""])
