"""Where the nodes of a drawn tree stand."""

from collections.abc import Sequence

from tuil_core.tree.nodes import Leaf
from tuil_core.tree.tree import Tree


def centres(tree: Tree, widths: Sequence[float], gap: float) -> list[float]:
    """Subtrees stand as close as their outlines allow, with each test midway above its children."""
    offsets = [0.0] * len(tree)
    outlines: list[list[tuple[float, float]]] = []  # for each level of a subtree, its edges about its root
    for index in reversed(range(len(tree))):
        outline = [(-widths[index] / 2, widths[index] / 2)]
        if not isinstance(tree.nodes[index], Leaf):
            true, false = outlines.pop(), outlines.pop()
            half = (max(a[1] - b[0] for a, b in zip(true, false, strict=False)) + gap) / 2
            offsets[index + 1], offsets[tree.children(index)[1]] = -half, half
            for level in range(max(len(true), len(false))):
                left = true[level][0] - half if level < len(true) else false[level][0] + half
                right = false[level][1] + half if level < len(false) else true[level][1] - half
                outline.append((left, right))
        outlines.append(outline)
    for index in range(1, len(tree)):
        offsets[index] += offsets[tree.parents[index]]
    left = min(x - width / 2 for x, width in zip(offsets, widths, strict=True))
    return [x - left for x in offsets]
