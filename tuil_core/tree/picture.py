"""A picture of the tree, laid out here so that it needs no Graphviz."""

import unicodedata
from collections.abc import Collection
from functools import cache
from html import escape

from tuil_core.tree import Leaf, Tree
from tuil_core.tree.layout import centres
from tuil_core.tree.palette import tint
from tuil_core.tree.text import broken, label

_FONT, _LINE, _PAD, _GAP, _DROP = 13, 17, 10, 14, 40
_LONGEST_LINE = 35
_BOLD = ' stroke-width="3"'
_PICTURE = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" role="img"
 font-family="Helvetica, Arial, sans-serif" font-size="{font}" text-anchor="middle">
<title>{title}</title>
<rect width="100%" height="100%" fill="white"/>
<g fill="none" stroke="#555">{edges}</g>
<g font-size="11" fill="#555">{answers}</g>
<g stroke="#333">{boxes}</g>
<g fill="black">{words}</g>
</svg>
"""


def to_svg(tree: Tree, title: str, path: Collection[int] = ()) -> str:
    """The nodes on `path` are drawn in bold."""
    texts = [broken(label(node, tree.schema), _LONGEST_LINE) for node in tree.nodes]
    widths = [max(sum(map(_width, line)) for line in lines) + 2 * _PAD for lines in texts]
    heights = [len(lines) * _LINE + _PAD for lines in texts]
    tallest = max(heights)
    xs = [_GAP + x for x in centres(tree, widths, _GAP)]
    ys = [_GAP + depth * (tallest + _DROP) for depth in tree.depths]
    edges, answers, boxes, words = [], [], [], []
    for index, _ in tree.tests():
        start = f"M{xs[index]:.1f} {ys[index] + heights[index]}"
        for child, answer, side in zip(tree.children(index), ("yes", "no"), (-14, 14), strict=True):
            edges.append(
                f'<path d="{start}V{ys[child] - _DROP // 2}H{xs[child]:.1f}V{ys[child]}"{_BOLD * (child in path)}/>'
            )
            answers.append(_text(answer, xs[child] + side, ys[child] - 6))
    for index, (lines, x, y, width, height) in enumerate(zip(texts, xs, ys, widths, heights, strict=True)):
        node = tree.nodes[index]
        corner, fill = (12, tint(tree.schema.actions, node.action)) if isinstance(node, Leaf) else (2, "white")
        frame = f'x="{x - width / 2:.1f}" y="{y}" width="{width:.1f}" height="{height}"'
        boxes.append(f'<rect {frame} rx="{corner}" fill="{fill}"{_BOLD * (index in path)}/>')
        words += [_text(line, x, y + row * _LINE + 1) for row, line in enumerate(lines, start=1)]
    return _PICTURE.format(
        width=round(max(x + width / 2 for x, width in zip(xs, widths, strict=True)) + _GAP),
        height=max(ys) + tallest + _GAP,
        font=_FONT,
        title=escape(title),
        edges="".join(edges),
        answers="".join(answers),
        boxes="".join(boxes),
        words="".join(words),
    )


def _text(text: str, x: float, y: int) -> str:
    return f'<text x="{x:.1f}" y="{y}">{escape(text)}</text>'


@cache
def _width(char: str) -> float:
    """A little more than a sans-serif font needs."""
    wide = char in "mwMW" or unicodedata.east_asian_width(char) in "WF"
    return _FONT * (1.0 if wide else 0.72 if char.isupper() else 0.56)
