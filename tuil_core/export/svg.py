"""A picture of the tree, laid out here so that it needs no Graphviz."""

import re
import unicodedata
from xml.etree.ElementTree import Element, SubElement, tostring

from tuil_core.export import Export
from tuil_core.export.palette import tint
from tuil_core.tree import Leaf
from tuil_core.tree.layout import centres
from tuil_core.tree.text import label

_FONT, _LINE, _PAD, _GAP, _DROP = 13, 17, 10, 14, 40
_LONGEST_LINE = 34


def render(export: Export) -> str:
    tree = export.tree
    texts = [_lines(label(node, tree.schema)) for node in tree.nodes]
    widths = [max(map(_width, lines)) + 2 * _PAD for lines in texts]
    heights = [len(lines) * _LINE + _PAD for lines in texts]
    xs = [_GAP + x for x in centres(tree, widths, _GAP)]
    ys = [_GAP + depth * (max(heights) + _DROP) for depth in tree.depths]
    size = round(max(x + width / 2 for x, width in zip(xs, widths, strict=True)) + _GAP), max(ys) + max(heights) + _GAP
    root = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {size[0]} {size[1]}", role="img")
    root.attrib |= {"width": str(size[0]), "height": str(size[1]), "font-size": str(_FONT), "text-anchor": "middle"}
    root.set("font-family", "Helvetica, Arial, sans-serif")
    SubElement(root, "title").text = export.title

    def draw(tag: str, text: str | None = None, **attributes: float | str) -> None:
        values = {k.replace("_", "-"): v if isinstance(v, str) else f"{v:.1f}" for k, v in attributes.items()}
        SubElement(root, tag, values).text = text

    draw("rect", width="100%", height="100%", fill="white")
    for place, node in enumerate(tree.nodes):
        x, y, bottom = xs[place], ys[place], ys[place] + heights[place]
        leaf = isinstance(node, Leaf)
        for child, word, side in () if leaf else zip(tree.children(place), ("yes", "no"), (-1, 1), strict=True):
            turn = ys[child] - _DROP / 2
            draw("path", d=f"M{x:.1f} {bottom}V{turn}H{xs[child]:.1f}V{ys[child]}", fill="none", stroke="#555")
            draw("text", word, x=xs[child] + 14 * side, y=ys[child] - 6, font_size=11, fill="#555")
        fill = tint(tree.schema.actions, node.action) if isinstance(node, Leaf) else "white"
        box = {"x": x - widths[place] / 2, "y": y, "width": widths[place], "height": heights[place]}
        draw("rect", None, **box, rx=12 if leaf else 2, fill=fill, stroke="#333")
        for row, line in enumerate(texts[place], start=1):
            draw("text", line, x=x, y=y + row * _LINE + 1, fill="black")
    return tostring(root, encoding="unicode") + "\n"


def _lines(text: str) -> list[str]:
    """A long sum, broken before its signs."""
    lines = [""]
    for part in re.split(r" (?=[+−≤] )", text):
        if lines[-1] and len(lines[-1]) + len(part) > _LONGEST_LINE:
            lines.append("")
        lines[-1] = f"{lines[-1]} {part}".strip()
    return lines


def _width(text: str) -> float:
    """A little more than a sans-serif font needs."""
    wide = (char in "mwMW" or unicodedata.east_asian_width(char) in "WF" for char in text)
    return _FONT * sum(
        1.0 if is_wide else 0.72 if char.isupper() else 0.56 for char, is_wide in zip(text, wide, strict=True)
    )
