"""A colour for each action, the same in every picture."""

from tuil_core.base.actions import ActionSpace
from tuil_core.tree import Action

# Okabe and Ito (2008), which stays distinct under the common kinds of colour blindness.
COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#b8a800", "#999999")
_RAMP = ("#0072b2", "#56b4e9", "#999999", "#e69f00", "#d55e00")


def shade(actions: ActionSpace, action: Action) -> int:
    """A discrete action's index among the actions, or the fifth of its range that a continuous one starts in."""
    if not isinstance(action, tuple):
        return actions.values.index(action)
    low = actions.low[0] if actions.low[0] > -1e30 else -1
    return min(len(_RAMP) - 1, max(0, int((action[0] - low) / actions.span[0] * len(_RAMP))))


def shade_colour(actions: ActionSpace, index: int) -> str:
    return _RAMP[index] if actions.continuous else COLOURS[index % len(COLOURS)]


def colour(actions: ActionSpace, action: Action) -> str:
    return shade_colour(actions, shade(actions, action))


def tint(actions: ActionSpace, action: Action) -> str:
    """A pale version, to stand behind black text."""
    return "#" + "".join(
        f"{255 - (255 - channel) * 2 // 5:02x}" for channel in bytes.fromhex(colour(actions, action)[1:])
    )
