"""Pieces of HTML for notebooks and report pages. Text goes in, and stays text."""

from collections.abc import Iterable, Sequence
from html import escape

_STYLE = """
.tuil .note, .tuil figcaption { opacity: .75; font-size: 90% } .tuil p { margin: .3em 0 }
.tuil table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: .5em 0 }
.tuil th, .tuil td { padding: .25em .8em; text-align: right; border-bottom: 1px solid #8884 }
.tuil th:first-child, .tuil td:first-child { text-align: left } .tuil .scroll { overflow-x: auto }
.tuil svg { max-width: 100%; height: auto } .tuil .scroll svg { max-width: none; zoom: .8 }
.tuil .trees { display: flex; flex-wrap: wrap; gap: 1em; align-items: flex-start }
.tuil figure { margin: 0; padding: .5em; border: 1px solid #8884; border-radius: 6px; max-width: 100% }
"""


def panel(*parts: str) -> str:
    """Pieces with their style. The last two classes keep MathJax from typesetting names that hold dollar signs."""
    body = "\n".join(parts)
    return f'<div class="tuil tex2jax_ignore mathjax_ignore"><style>{_STYLE}</style>\n{body}\n</div>'


def heading(text: str, level: int = 4) -> str:
    return f"<h{level}>{escape(text)}</h{level}>"


def paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{escape(text)}</p>' if kind else f"<p>{escape(text)}</p>"


def table(cells: Iterable[Sequence[str]], header: Sequence[str] = ()) -> str:
    rows = [*[("th", header)] * bool(header), *(("td", row) for row in cells)]
    body = "".join(f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>" for tag, row in rows)
    return f'<div class="scroll"><table>{body}</table></div>'
