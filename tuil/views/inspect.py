"""The debugger's smaller views: the state, the timeline, a node, the map and the features' importance."""

import textwrap

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.text import Text

from tuil.views.canvas import Canvas, styled
from tuil.views.style import ACCENT, FAINT, WARN, action_text, bar, fill, legend, mix_bar, percent, spaced, sparkline
from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array
from tuil_core.explanation.insight import Histogram, region_map
from tuil_core.explanation.playing import AGENTS_OWN
from tuil_core.tree import Leaf
from tuil_core.tree.palette import shade, shade_colour
from tuil_core.tree.text import feature_value, label, number, region_text
from tuil_core.workflows.debug import Debugger

_MAP_FILLS = "░·/+\\-×:"
_MOST_RULES = 24


def _names(names: list[str] | tuple[str, ...], most: int) -> list[str]:
    width = max(4, min(most, max(map(cell_len, names))))
    return [
        set_cell_size(name, width) if cell_len(name) <= width else set_cell_size(name, width - 1) + "…"
        for name in names
    ]


def state_lines(debugger: Debugger, width: int, height: int) -> list[Text]:
    """The tree's action, the expert's with its values, then each feature with its unit and recent history."""
    schema, state, episode, step = debugger.schema, debugger.state, debugger.episode, debugger.step
    actions, explanation = schema.actions, debugger.explanation
    action = explanation.action
    lines = [Text.assemble(("tree   ", FAINT), action_text(actions, action))]
    led = debugger.supposed is None and episode.title != AGENTS_OWN
    if led and (taken := Leaf.of(episode.actions[step]).action) != action:
        lines[0].append_text(Text.assemble(("  forced ", WARN), action_text(actions, taken)))
    advised, values = debugger.advice()
    if advised is not None:
        agrees = explanation.agent_agrees
        who = "expert " if debugger.playable else "label  "
        lines.append(
            Text.assemble((who, FAINT), action_text(actions, advised), ("" if agrees else " ≠", f"bold {WARN}"))
        )
    if values is not None:
        shown = np.sort(np.argsort(-values)[:6])
        digits = 4 if width >= 20 + 8 * len(shown) else 3
        worth = [
            (f" {fill(position)}{number(values[position], digits)}", shade_colour(actions, position))
            for position in shown
        ]
        both = spaced(lines[-1], Text.assemble(*worth), width)
        lines[-1:] = [both] if both is not lines[-1] else [both, Text.assemble(("values", FAINT), *worth)]
    names, units = _names(schema.names, width // 2), max(len(feature.unit) for feature in schema.features)
    room = max(0, width - len(names[0]) - units - 12)
    rows = min(3, (height - len(lines)) // len(names))
    recent = room * (2 if rows > 1 else 1)
    history, (low, high) = episode.observations[max(0, step + 1 - recent) : step + 1], debugger.extent
    outside = explanation.outside
    for index, (feature, name) in enumerate(zip(schema.features, names, strict=True)):
        value, mark = f" {feature_value(feature, state[index]):>9}", "⚠" if feature.name in outside else " "
        head = Text.assemble(name, (value, "bold"), (mark, WARN), (f"{feature.unit:<{units}} ", FAINT))
        trend = _trend(history[:, index], low[index], high[index], room, rows) if room else [Text()]
        lines += [
            (head if row == (len(trend) - 1) // 2 else Text(" " * head.cell_len)) + line
            for row, line in enumerate(trend)
        ]
    return lines


def _trend(values: Array, low: float, high: float, columns: int, rows: int) -> list[Text]:
    if rows < 2:
        return [Text(sparkline(values, low, high).rjust(columns), ACCENT)]
    canvas = Canvas(columns, rows, 1 - 2 * columns, 0, low - 0.2 * (high - low), high + 0.2 * (high - low))
    canvas.line(np.arange(1 - len(values), 1), values, ACCENT)
    return canvas.lines()


def timeline_steps(length: int, width: int) -> Array:
    """The first step that each column shows."""
    return np.arange(max(1, width)) * length // max(1, width)


def timeline_lines(debugger: Debugger, width: int) -> list[Text]:
    """The actions, and below them the present step and where the expert disagrees: the taller, the more often."""
    episode, actions = debugger.episode, debugger.schema.actions
    firsts = timeline_steps(len(episode), width)
    shades = [shade(actions, Leaf.of(action).action) for action in episode.actions[firsts]]
    spans = np.maximum(1, np.diff(firsts, append=len(episode)))
    shares = np.add.reduceat(debugger.disagreements.astype(int), firsts) / spans
    marks = [glyph if share else " " for glyph, share in zip(sparkline(shares, 0, 2), shares, strict=True)]
    inks = [WARN] * len(marks)
    now = min(int(np.searchsorted(firsts, firsts[np.searchsorted(firsts, debugger.step, "right") - 1])), len(marks) - 1)
    marks[now], inks[now] = "▲", "bold"
    return [
        styled("".join(map(fill, shades)), (shade_colour(actions, index) for index in shades)),
        styled("".join(marks), inks),
    ]


def node_lines(debugger: Debugger, node: int, width: int, height: int) -> list[Text]:
    tree, insight, actions = debugger.tree, debugger.insight, debugger.schema.actions
    fired, is_leaf = int(debugger.fires(node).sum()), isinstance(tree.nodes[node], Leaf)
    lines = [
        Text(label(tree.nodes[node], tree.schema), "bold"),
        Text.assemble(
            ("fires ", FAINT),
            f"{fired:,}/{len(debugger.episode):,}",
            (" · data ", FAINT),
            percent(insight.stats.share[node]),
        ),
    ]
    if not insight.stats.count[node]:
        return [*lines, Text("No training state reaches it.", FAINT)]
    lines.append(
        Text.assemble(("variance " if actions.continuous else "gini ", FAINT), f"{insight.impurity[node]:.3f}")
    )
    if not is_leaf:
        unit = "" if actions.continuous else " bits"
        lines[-1].append_text(Text.assemble((" · gain ", FAINT), f"{insight.gain(node):.3f}", (unit, FAINT)))
    if histogram := insight.histogram(node, max(2, width - 1)):
        keyed = height > 9 and not actions.continuous
        return [*lines, *_histogram(histogram, actions, max(2, height - 4 - keyed)), *[legend(actions)] * keyed]
    if actions.continuous:
        return [*lines, Text.assemble(("mean label ", FAINT), actions.describe(insight.stats.mix[node]))]
    mix = insight.stats.mix[node]
    shares = (f"{percent(share):>4} {name}" for name, share in zip(actions.names, mix, strict=True) if share)
    return [*lines, Text.assemble(*mix_bar(actions, mix, width)), *map(Text, shares)]


def _histogram(histogram: Histogram, actions: ActionSpace, rows: int) -> list[Text]:
    """Bars stacked by action, with a line at the threshold."""
    stacked = histogram.counts.cumsum(axis=1) / histogram.counts.sum(axis=1).max() * rows
    lines = []
    for row in reversed(range(rows)):
        indices = (stacked < np.minimum(row + 0.5, (row + stacked[:, -1:]) / 2)).sum(axis=1).tolist()
        heights = (stacked[:, -1] - row).tolist()
        glyphs = [
            " " if h <= 0 else fill(p) if h > 0.6 else "▄" if h > 0.25 else "▁"
            for p, h in zip(indices, heights, strict=True)
        ]
        inks = [ACCENT if actions.continuous else shade_colour(actions, index) for index in indices]
        glyphs.insert(histogram.cut, "┃")
        inks.insert(histogram.cut, "bold")
        lines.append(styled("".join(glyphs), inks))
    return [
        *lines,
        spaced(Text(number(histogram.low, 3), FAINT), Text(number(histogram.high, 3), FAINT), len(stacked) + 1),
    ]


def map_lines(debugger: Debugger, axes: tuple[int, int], width: int, height: int) -> list[Text]:
    """The actions over two coordinates, with the others as they are now, and the episode's track on top."""
    schema, actions = debugger.schema, debugger.schema.actions
    (left, right), (bottom, top) = (debugger.coordinate_ranges[axis] for axis in axes)
    if schema.grid and axes[1] == 0:  # rows count downward, as in the scene
        bottom, top = top, bottom
    keyed = height > 9
    canvas = Canvas(width, height - 2 - keyed, left, right, bottom, top)
    across = left + (np.arange(canvas.columns) + 0.5) / canvas.columns * (right - left)
    up = top - (np.arange(canvas.rows) + 0.5) / canvas.rows * (top - bottom)
    leaves, indices = np.unique(region_map(debugger.tree, debugger.state, axes, across, up), return_inverse=True)
    shades = [shade(actions, node.action) for leaf in leaves if isinstance(node := debugger.tree.nodes[leaf], Leaf)]
    canvas.codes[:] = np.array([ord(_MAP_FILLS[index % len(_MAP_FILLS)]) for index in shades])[indices]
    canvas.inks[:] = np.array([canvas.ink(shade_colour(actions, index)) for index in shades])[indices]
    track = schema.to_coordinates(debugger.episode.observations[max(0, debugger.step - 2_000) : debugger.step + 1])
    canvas.dots(track[:, axes[0]], track[:, axes[1]], "bold")
    now = schema.to_coordinates(debugger.state[None])[0]
    canvas.write(now[axes[0]], now[axes[1]], "◉", "bold reverse")
    names = [schema.coordinates[axis].name for axis in axes]
    spans = [Text(f"{number(low, 2)}…{number(high, 2)}", FAINT) for low, high in ((left, right), (bottom, top))]
    captions = [
        spaced(Text(f"{arrow} {name}"), span, width) for arrow, name, span in zip("→↑", names, spans, strict=True)
    ]
    return [captions[1], *canvas.lines(), captions[0], *[legend(actions, _MAP_FILLS)] * keyed]


def importance_lines(debugger: Debugger, width: int) -> list[Text]:
    shares, names = debugger.insight.importance, _names(debugger.schema.names, width - 12)
    room = max(1, width - len(names[0]) - 6)
    order = np.argsort(-shares, kind="stable")
    bars = (Text.assemble(names[n], f" {percent(shares[n]):>4} ", (bar(shares[n], room), ACCENT)) for n in order)
    meaning = "How often a feature's value from another state changes the tree's action. The audit asks the agent."
    return [*bars, *(Text(line, FAINT) for line in textwrap.wrap(meaning, width))]


def rule_lines(debugger: Debugger, active: int, width: int) -> list[Text]:
    """The rule that fires now, and then the others, the most used first."""
    tree, shares, lines = debugger.tree, debugger.insight.stats.share, []
    others = sorted((index for index, _ in tree.leaves() if index != active), key=lambda index: -shares[index])
    for index in (active, *others[:_MOST_RULES]):
        leaf, now = tree.nodes[index], index == active
        assert isinstance(leaf, Leaf)
        head = Text.assemble(("▶ " if now else "  ", ACCENT), action_text(tree.schema.actions, leaf.action))
        lines.append(spaced(head, Text(percent(shares[index]), FAINT), width))
        for number_, text in enumerate(region_text(tree.region(index), tree.schema)):
            parts = textwrap.wrap(text, max(8, width - 5))
            words = ["and" if number_ else "if", *[""] * len(parts)]
            lines += [
                Text.assemble((f"{word:>4} ", FAINT), (part, "bold" * now))
                for word, part in zip(words, parts, strict=False)
            ]
    if len(others) > _MOST_RULES:
        lines.append(Text(f"and {len(others) - _MOST_RULES:,} more: export them all", FAINT))
    return lines


def level_lines(debugger: Debugger, width: int, height: int) -> list[Text]:
    """In place of a scene: where the most important features stand within this episode's range."""
    (low, high), state = debugger.extent, debugger.state
    shown = np.argsort(-debugger.insight.importance, kind="stable")[:height].tolist()
    names = _names([debugger.schema.names[index] for index in shown], width // 2)
    room, lines = max(1, width - len(names[0]) - 2), []
    for name, index in zip(names, shown, strict=True):
        position = round(min(max((float(state[index]) - low[index]) / ((high[index] - low[index]) or 1), 0), 1) * room)
        lines.append(
            Text.assemble(name, (" " + "─" * position, FAINT), ("●", ACCENT), ("─" * (room - position), FAINT))
        )
    return lines
