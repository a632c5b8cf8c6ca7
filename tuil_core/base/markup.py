"""Pieces of HTML for notebooks and report pages. Text goes in, and stays text."""

from collections.abc import Iterable, Sequence
from html import escape

_STYLE = """
.tuil .note, .tuil figcaption { opacity: .75; font-size: 90% } .tuil p { margin: .3em 0 }
.tuil table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: .5em 0 }
.tuil th, .tuil td { padding: .25em .8em; text-align: right; border-bottom: 1px solid #8884 }
.tuil th:first-child, .tuil td:first-child { text-align: left } .tuil .scroll { overflow-x: auto }
.tuil .prose td { white-space: nowrap; vertical-align: top }
.tuil .prose tr > :last-child { text-align: left; white-space: normal }
.tuil svg { max-width: 100%; height: auto } .tuil .scroll svg { max-width: none; zoom: .8 }
.tuil .trees { display: flex; flex-wrap: wrap; gap: 1em; align-items: flex-start }
.tuil figure { margin: 0; padding: .5em; border: 1px solid #8884; border-radius: 6px; max-width: 100% }
"""
_PAGE_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc }
"""


def page(title: str, body: str) -> str:
    """One self-contained file."""
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    head += f"<title>{escape(title)}</title><style>{_PAGE_STYLE}</style>"
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def panel(*parts: str) -> str:
    """Pieces with their style. The last two classes keep MathJax from typesetting names that hold dollar signs."""
    body = "\n".join(parts)
    return f'<div class="tuil tex2jax_ignore mathjax_ignore"><style>{_STYLE}</style>\n{body}\n</div>'


def heading(text: str, level: int = 4) -> str:
    return f"<h{level}>{escape(text)}</h{level}>"


def paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{escape(text)}</p>' if kind else f"<p>{escape(text)}</p>"


def table(cells: Iterable[Sequence[str]], header: Sequence[str] = (), kind: str = "") -> str:
    """The kind `prose` has sentences in its last column."""
    rows = [*[("th", header)] * bool(header), *(("td", row) for row in cells)]
    body = "".join(f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>" for tag, row in rows)
    classes = f"scroll {kind}".strip()
    return f'<div class="{classes}"><table>{body}</table></div>'
