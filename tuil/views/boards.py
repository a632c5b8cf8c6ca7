"""Scenes for the grid worlds and for Blackjack, in plain characters."""

from collections.abc import Callable

from rich.text import Text

from tuil.views.style import ACCENT, FAINT, GOOD, WARN
from tuil_core.base.schema import Schema
from tuil_core.tree import Action

_TILES = {"F": ("·", FAINT), "S": ("S", FAINT), "H": ("▒", ACCENT), "G": ("★", GOOD)}
_STOPS = "RGYB"


def _grid(arrows: str) -> Callable[[Schema, list[int], Action, str, int, int], list[Text]]:
    def draw(schema: Schema, state: list[int], action: Action, ink: str, columns: int, rows: int) -> list[Text]:
        width = max(1, min(5, columns // max(map(len, schema.grid), default=1)))
        lines = []
        for row, tiles in enumerate(schema.grid):
            cells = [_TILES.get(tile, _TILES["F"]) for tile in tiles]
            if row == state[0] and 0 <= state[1] < len(cells):
                cells[state[1]] = (
                    arrows[action % len(arrows)] if isinstance(action, int) else "●",
                    f"bold reverse {ink}",
                )
            lines.append(
                Text.assemble(*((glyph.center(width, glyph if glyph == "▒" else " "), style) for glyph, style in cells))
            )
            lines += [Text()] * (2 * len(schema.grid) <= rows and width > 3)
        first = min(max(0, state[0] - rows // 2), max(0, len(lines) - rows))
        return lines[first:]

    return draw


def _taxi(schema: Schema, state: list[int], action: Action, ink: str, columns: int, rows: int) -> list[Text]:
    row, column, passenger, destination = state
    marks = {_STOPS[destination % 4]: ("★", GOOD)} | ({_STOPS[passenger]: ("☺", WARN)} if 0 <= passenger < 4 else {})
    lines = []
    for index, tiles in enumerate(schema.grid):
        cells = [marks.get(tile, ({"|": "│", "-": "─", ":": " ", " ": "·"}.get(tile, tile), FAINT)) for tile in tiles]
        if tiles.startswith("+"):
            cells[0], cells[-1] = ((corner, FAINT) for corner in (("╰─", "╯") if index else ("╭─", "╮")))
        if index == row + 1 and 0 <= 2 * column + 1 < len(cells):
            cells[2 * column + 1] = ("☺" if passenger == 4 else "T", f"bold reverse {ink}")
        lines.append(Text.assemble(*((glyph.ljust(2, "─" if glyph == "─" else " "), style) for glyph, style in cells)))
    return lines


def _blackjack(schema: Schema, state: list[int], action: Action, ink: str, columns: int, rows: int) -> list[Text]:
    dealer = "A" if state[1] == 1 else str(state[1])
    return [
        Text(" dealer      player", FAINT),
        Text.assemble("╭──╮╭──╮    ", ("╭────╮", ink)),
        Text.assemble(f"│{dealer:>2}││▒▒│    ", (f"│{state[0]:^4}│", f"bold {ink}")),
        Text.assemble("╰──╯╰──╯    ", ("╰────╯", ink)),
        Text(f"{'soft' if state[2] else 'hard':>17}", FAINT),
    ]


BOARDS = {
    "frozen_lake": (2, _grid("◀▼▶▲")),
    "cliff_walking": (2, _grid("▲▶▼◀")),
    "taxi": (4, _taxi),
    "blackjack": (3, _blackjack),
}
