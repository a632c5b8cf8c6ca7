"""A drawing of a state, for each environment that tuil knows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from rich.text import Text

from tuil.views.boards import BOARDS
from tuil.views.canvas import Canvas, styled
from tuil.views.style import ACCENT, FAINT, GOOD, WARN
from tuil_core.base.arrays import Array
from tuil_core.base.schema import Schema
from tuil_core.tree import Action
from tuil_core.tree.palette import colour


@dataclass(frozen=True)
class _Moment:
    state: list[float]
    action: Action
    ink: str  # the action's colour
    columns: int
    rows: int

    def canvas(self, centre: tuple[float, float], width: float, height: float) -> Canvas:
        return Canvas.square(self.columns, self.rows, centre, width, height)

    def arrow(self, neutral: float, glyphs: str) -> str:
        """The glyph for an action below, at or above the neutral one."""
        push = self.action[0] if isinstance(self.action, tuple) else self.action - neutral
        return glyphs[1 + (push > 0) - (push < 0)]


def _cart_pole(now: _Moment) -> Canvas:
    x, angle = now.state[0], now.state[2]
    canvas = now.canvas((x - min(max(x, -0.6), 0.6), 0.55), 2.0, 1.55)  # the view follows a cart that strays
    canvas.line([-2.4, 2.4], [-0.12, -0.12], FAINT)
    canvas.dots(np.arange(-2.4, 2.5, 0.4), -0.19, FAINT)
    for edge in (-2.4, 2.4):
        canvas.line([edge, edge], [-0.12, 0.3], WARN)
    canvas.rod((x, 0.15), (x + 1.1 * math.sin(angle), 0.15 + 1.1 * math.cos(angle)), 0.04, "bold")
    canvas.rod((x - 0.25, 0.05), (x + 0.25, 0.05), 0.2, now.ink)
    canvas.write(x + (0.42 if now.action else -0.42), 0.05, now.arrow(0.5, "◀·▶"), now.ink)
    return canvas


def _mountain_car(now: _Moment) -> Canvas:
    canvas, x = Canvas(now.columns, now.rows, -1.25, 0.65, -1.1, 1.7), now.state[0]
    hill = np.linspace(-1.2, 0.6, 60)
    canvas.line(hill, np.sin(3 * hill), FAINT)
    canvas.line([0.5, 0.5, 0.6, 0.5], [1, 1.65, 1.5, 1.35], GOOD)
    canvas.disc(x, math.sin(3 * x) + 0.22, 0.05, now.ink)
    arrow = now.arrow(1, "◀·▶")
    canvas.write(x + {"◀": -0.16, "▶": 0.16}.get(arrow, 0), math.sin(3 * x) + 0.7, arrow, now.ink)
    return canvas


def _acrobot(now: _Moment) -> Canvas:
    shoulder, elbow = math.atan2(now.state[1], now.state[0]), math.atan2(now.state[3], now.state[2])
    joint = (math.sin(shoulder), -math.cos(shoulder))
    tip = (joint[0] + math.sin(shoulder + elbow), joint[1] - math.cos(shoulder + elbow))
    canvas = now.canvas((0, -0.25), 4.2, 3.8)
    canvas.dots(np.arange(-2.2, 2.3, 0.2), 1, GOOD)
    canvas.rod((0, 0), joint, 0.06, "bold")
    canvas.rod(joint, tip, 0.06, now.ink)
    canvas.disc(*joint, 0.1, now.ink)
    canvas.write(0, 0, "◉", "bold")
    canvas.write(joint[0] + 0.5, joint[1], now.arrow(1, "↻·↺"), now.ink)
    return canvas


def _pendulum(now: _Moment) -> Canvas:
    tip, canvas = (-now.state[1], now.state[0]), now.canvas((0, 0), 2.4, 2.4)
    turns = np.linspace(0, math.tau, 24, endpoint=False)
    canvas.dots(np.cos(turns), np.sin(turns), FAINT)
    canvas.rod((0, 0), tip, 0.04, "bold")
    canvas.disc(*tip, 0.13, now.ink)
    canvas.write(0, 0, now.arrow(0, "↻◉↺"), now.ink)
    return canvas


def _lunar_lander(now: _Moment) -> Canvas:
    place, angle = complex(1.5 * now.state[0], now.state[1] + 0.13), now.state[4]
    canvas = now.canvas((0, 0.85), 2.4, 1.9)
    canvas.line([-1.5, 1.5], [0, 0], FAINT)
    for side in (-0.3, 0.3):
        canvas.line([side, side, side + 0.08, side], [0, 0.24, 0.19, 0.15], GOOD)

    def draw(style: str, *points: complex) -> None:
        turned = place + np.array(points) * np.exp(1j * angle)
        canvas.line(turned.real, turned.imag, style)

    if isinstance(now.action, tuple):
        main, side = now.action[0] > 0, (now.action[1] > 0.5) - (now.action[1] < -0.5)
    else:
        main, side = now.action == 2, (now.action == 3) - (now.action == 1)
    if main:
        draw(now.ink, -0.04 - 0.05j, -0.3j, 0.04 - 0.05j)
    if side:
        draw(now.ink, -0.14 * side + 0.08j, -0.32 * side + 0.08j)
    draw(f"bold {ACCENT}", -0.17 - 0.13j, -0.1, -0.1 + 0.1j, 0.17j, 0.1 + 0.1j, 0.1, -0.1, 0.1, 0.17 - 0.13j)
    return canvas


_DRAWINGS: dict[str, tuple[int, Callable[[_Moment], Canvas]]] = {
    "cart_pole": (4, _cart_pole),
    "mountain_car": (2, _mountain_car),
    "acrobot": (6, _acrobot),
    "pendulum": (3, _pendulum),
    "lunar_lander": (8, _lunar_lander),
}


def has_scene(schema: Schema) -> bool:
    features, _ = _DRAWINGS.get(schema.scene) or BOARDS.get(schema.scene) or (0, None)
    return features == len(schema.features)


def scene(schema: Schema, state: Array, action: Action, columns: int, rows: int) -> list[Text]:
    ink = colour(schema.actions, action)
    if schema.scene in _DRAWINGS:
        return _DRAWINGS[schema.scene][1](_Moment(state.tolist(), action, ink, columns, rows)).lines()
    lines = BOARDS[schema.scene][1](schema, [round(value) for value in state.tolist()], action, ink, columns, rows)
    return centred(lines, columns, rows)


def centred(lines: list[Text], columns: int, rows: int) -> list[Text]:
    margin = " " * ((columns - max((line.cell_len for line in lines), default=0)) // 2)
    return [Text()] * ((rows - len(lines)) // 2) + [Text.assemble(margin, line) for line in lines]


def picture(frame: str | Array, columns: int, rows: int) -> list[Text]:
    """An environment's own frame: its text, or its image in half blocks."""
    if isinstance(frame, str):
        return centred(list(Text.from_ansi(frame).split()), columns, rows)
    step = max(frame.shape[1] / max(1, columns), frame.shape[0] / max(1, 2 * rows))
    down, across = (np.arange(step / 2, size, step).astype(int) for size in frame.shape[:2])
    pixels = [[f"#{bytes(pixel).hex()}" for pixel in row] for row in (frame[down][:, across] & 0xF8).tolist()]
    pairs = zip(pixels[::2], pixels[1::2], strict=False)
    return centred(
        [styled("▀" * len(top), map("{} on {}".format, top, bottom)) for top, bottom in pairs], columns, rows
    )
