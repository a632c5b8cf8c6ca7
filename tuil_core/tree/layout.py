"""Where the nodes of a drawn tree stand."""

from collections.abc import Sequence

from tuil_core.tree.nodes import Leaf
from tuil_core.tree.tree import Tree


def centres(tree: Tree, widths: Sequence[float], gap: float) -> list[float]:
    """Subtrees stand as close as their outlines allow, with each test midway above its children."""
    offsets = [0.0] * len(tree)
    outlines: list[list[tuple[float, float]]] = []  # for each level of a subtree, its edges about its root
    for place in reversed(range(len(tree))):
        outline = [(-widths[place] / 2, widths[place] / 2)]
        if not isinstance(tree.nodes[place], Leaf):
            true, false = outlines.pop(), outlines.pop()
            half = (max(a[1] - b[0] for a, b in zip(true, false, strict=False)) + gap) / 2
            offsets[place + 1], offsets[tree.children(place)[1]] = -half, half
            for level in range(max(len(true), len(false))):
                left = true[level][0] - half if level < len(true) else false[level][0] + half
                right = false[level][1] + half if level < len(false) else true[level][1] - half
                outline.append((left, right))
        outlines.append(outline)
    for place in range(1, len(tree)):
        offsets[place] += offsets[tree.parents[place]]
    left = min(x - width / 2 for x, width in zip(offsets, widths, strict=True))
    return [x - left for x in offsets]
