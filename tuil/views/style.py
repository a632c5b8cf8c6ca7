"""Styles and small pieces of text that every view shares. Users' words only ever go in as `Text`."""

from itertools import accumulate, pairwise

import numpy as np
from rich.text import Text

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array
from tuil_core.base.wording import percent as percent
from tuil_core.base.wording import plural as plural
from tuil_core.base.wording import score as score
from tuil_core.tree import Action
from tuil_core.tree.palette import colour, shade_colour

FAINT, ACCENT, WARN, GOOD = "#8a8a8a", "#3d9bd9", "#e0701f", "#009e73"
_BLOCKS, _EIGHTHS = "▁▂▃▄▅▆▇█", " ▏▎▍▌▋▊▉"
_FILLS = "█░▓▒▚▞▤▥"  # so that actions differ without colour too


def fill(index: int) -> str:
    return _FILLS[index % len(_FILLS)]


def action_text(actions: ActionSpace, action: Action) -> Text:
    return Text(actions.describe(action), f"bold {colour(actions, action)}")


def sparkline(values: Array, low: float, high: float) -> str:
    """On a fixed scale, so that a constant never looks like a failure."""
    levels = np.clip((values.astype(np.float64) - low) / ((high - low) or 1) * 8, 0, 7).astype(int)
    return "".join(_BLOCKS[level] for level in levels)


def bar(share: float, width: int) -> str:
    whole, part = divmod(round(min(max(share, 0), 1) * width * 8), 8)
    return ("█" * whole + _EIGHTHS[part]).ljust(width)[:width]


def mix_bar(actions: ActionSpace, mix: Array, width: int) -> list[tuple[str, str]]:
    """The share of each discrete action, side by side, as (text, style)."""
    edges = (round(share * width) for share in accumulate(mix.tolist(), initial=0.0))
    widths = (end - start for start, end in pairwise(edges))
    parts = [(fill(index) * size, shade_colour(actions, index)) for index, size in enumerate(widths) if size]
    return parts or [("·" * width, FAINT)]


def legend(actions: ActionSpace, fills: str = _FILLS) -> Text:
    names = [f"low {actions.names[0]}", "", "", "", "high"] if actions.continuous else actions.names[:8]
    parts = (
        ((fills[index], shade_colour(actions, index)), f" {name} " * bool(name)) for index, name in enumerate(names)
    )
    return Text.assemble(*(piece for part in parts for piece in part))


def spaced(left: Text, right: Text, width: int) -> Text:
    """Two texts at the ends of a line. The right one is left out where both do not fit."""
    gap = width - left.cell_len - right.cell_len
    return Text.assemble(left, " " * gap, right) if gap > 0 else left
