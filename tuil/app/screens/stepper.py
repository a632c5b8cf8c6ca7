"""The step-through screen's panes and playback. `debug.py` adds what changes the episode or the tree."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Container
from textual.events import MouseDown, MouseMove
from textual.widgets import Footer

from tuil.app.screens.base import Bar, Page, key
from tuil.app.widgets.dialogs import Ask, Then
from tuil.app.widgets.field import Field
from tuil.app.widgets.pane import Pane
from tuil.app.widgets.tree_view import TreeView
from tuil.views import inspect
from tuil.views.scenes import has_scene, picture, scene
from tuil.views.style import FAINT, WARN, score
from tuil.views.summary import why_lines
from tuil_core.base.arrays import Array
from tuil_core.base.errors import TuilError, WorkError, describe, printable
from tuil_core.base.options import parse_whole
from tuil_core.explanation.stepping import Breakpoint
from tuil_core.runs import Episode, Run
from tuil_core.workflows.debug import Debugger

INSPECTORS = ("why", "node", "map", "importance", "rules")
SPEEDS = (1, 2, 5, 10, 30, 60, 150, 600)  # steps a second
_FRAME = 1 / 60


class Stepper(Page):
    AUTO_FOCUS = "#tree"
    HINTS = [
        ("↑ ↓ j k", "Choose a node"),
        ("enter ← → h l", "Fold and unfold the tree"),
        ("tab", "Focus the next pane"),
    ]
    BINDINGS = [
        key("n", "step(1)", "Next", "Take one step", show=True),
        key("b", "step(-1)", "Back", "Go back one step", show=True),
        key("space", "play", "Play", "Play or pause", show=True),
        key("plus,equals_sign", "speed(1)", "Faster", "Play faster"),
        key("minus", "speed(-1)", "Slower", "Play slower"),
        key("g,home", "go(0)", "First step", "Go to the first step", priority=True),
        key("G,end", "go(-1)", "Last step", "Go to the last step", priority=True),
        key("colon", "jump", "Jump", "Jump to any step; so does a click on the timeline"),
        key("f", "until('node')", "Until node", "Run until the chosen node fires"),
        key("c", "until('change')", "Until change", "Run until the action changes"),
        key("d", "until('disagree')", "Until disagreement", "Run until the expert disagrees"),
        key("i", "inspect(-1)", "Pane", "Show the next of why, node, map, importance and rules", show=True),
        *(
            key(str(n + 1), f"inspect({n})", f"Show {name}", f"Show the {name} pane")
            for n, name in enumerate(INSPECTORS)
        ),
        key("X", "axis(0)", "Map across", "Put the next feature across the map"),
        key("Y", "axis(1)", "Map up", "Put the next feature up the map"),
    ]
    debugger: Debugger

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run, self.ready, self.working = run, False, ""
        self.playing, self.speed = False, 2 if run.schema.grid else 30
        self.axes, self.inspector = (0, 0), 0
        self.bar, self.viewer, self.timeline = Bar(), TreeView(), Pane("", "timeline")
        self.scene, self.state = Pane("Scene", "scene"), Pane("State", "state")
        self.panes = {name: Pane(name.title(), name, wrap=name == "why", classes="inspector") for name in INSPECTORS}
        self.timeline.can_focus = False
        self._frames: tuple[Episode | None, list[str | Array]] = (None, [])
        self._due = 0.0

    def compose(self) -> ComposeResult:
        yield self.bar
        yield Container(self.scene, self.state, self.viewer, *self.panes.values(), id="panes")
        yield self.timeline
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self._clock = self.set_interval(_FRAME, self._tick, pause=True)
        self.set_class(len(self.run.schema.features) > 5, "-many-features")
        self.action_inspect(0)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return True if (self.ready and not self.working) or action in ("back", "inspect", "toggle_maximised") else None

    def attempt(self, doing: str, work: Callable[[], Any], then: Callable[[Any], Any] | None = None) -> None:
        """Do slow work in a thread. The debugger is not read meanwhile."""

        def run() -> None:
            try:
                result = work()
            except Exception as error:
                result = error if isinstance(error, TuilError) else WorkError(f"That failed ({describe(error)}).")
            self.app.call_from_thread(finish, result)

        def finish(result: Any) -> None:
            self.working = ""
            if not self.is_attached:
                return
            if isinstance(result, TuilError):
                self.complain(result)
            elif then:
                then(result)
            if self.ready and (problem := self.debugger.expert_problem):
                self.debugger.expert_problem = ""
                self.tell(f"New episodes go without the expert. {problem}")
            self.refresh_bindings()
            self.update()

        self._pause()
        self.working = doing
        self.bar.update(Text(f"{doing}…"), layout=False)
        self.run_worker(run, thread=True)

    def update(self) -> None:
        if self.working or not self.ready:
            return
        debugger, viewer = self.debugger, self.viewer
        viewer.show_tree(debugger.tree, debugger.insight.stats, debugger.state)
        if (headline := self.headline()) != self.bar.content:
            self.bar.update(headline, layout=False)
        self._draw(self.scene, self._scene)
        self._draw(self.state, partial(inspect.state_lines, debugger))
        self._draw(self.timeline, lambda width, height: inspect.timeline_lines(debugger, width))
        self._draw(
            self.panes["why"], lambda width, height: why_lines(debugger.explanation, alternative=not self.playing)
        )
        self._draw(self.panes["map"], lambda width, height: inspect.map_lines(debugger, self.axes, width, height))
        self._draw(
            self.panes["importance"], lambda width, height: inspect.importance_lines(debugger, width), debugger.insight
        )
        if not self.playing or len(debugger.tree) < 64:  # a large tree's rules are a blur at speed
            self._show_rules(viewer.active[-1])
        self._show_node()
        self.timeline.border_title = self._position()

    def _draw(self, pane: Pane, draw: Callable[[int, int], Any], depends_on: Any = None) -> None:
        pane.show(lambda width, height: pane.lines if self.working else draw(width, height), depends_on)

    def _show_rules(self, leaf: int) -> None:
        pane, debugger = self.panes["rules"], self.debugger
        self._draw(pane, lambda width, height: inspect.rule_lines(debugger, leaf, width), (debugger.insight, leaf))

    @on(TreeView.Moved)
    def _show_node(self) -> None:
        if self.ready and not self.working:
            debugger, node = self.debugger, self.viewer.cursor
            draw = partial(inspect.node_lines, debugger, node)
            self._draw(self.panes["node"], draw, (debugger.insight, debugger.episode, node))

    def _scene(self, width: int, height: int) -> list[Text]:
        debugger = self.debugger
        if has_scene(debugger.schema):
            return scene(debugger.schema, debugger.state, debugger.action, width, height)
        episode, frames = self._frames
        if episode is not debugger.episode and debugger.playable:
            self._frames = (debugger.episode, [])
            self.run_worker(self._render_frames, thread=True)
        elif debugger.step < len(frames):
            return picture(frames[debugger.step], width, height)
        return inspect.level_lines(debugger, width, height)

    def _render_frames(self) -> None:
        if episode := self._frames[0]:
            drawn = self.debugger.frames(episode)
            if self._frames[0] is episode:
                self._frames = (episode, drawn)
                self.app.call_from_thread(self.update)

    def headline(self) -> Text:
        debugger, episode = self.debugger, self.debugger.episode
        parts: list[Any] = [(printable(self.run.name), "bold"), (" · ", FAINT), episode.title]
        if episode.total is not None:
            parts += [(" · return ", FAINT), (score(episode.total), "bold")]
        if (original := debugger.take.original) and original.episode.total is not None:
            parts += [(f" instead of {score(original.episode.total)}", WARN)]
        if debugger.supposed is not None:
            parts += [(" · supposed state", f"bold {WARN}")]
        return Text.assemble(*parts)

    def _position(self) -> str:
        debugger, episode = self.debugger, self.debugger.episode
        word, apart = "step" if debugger.playable else "row", int(debugger.disagreements.sum())
        parts = [f"{'▶' if self.playing else '‖'} {word} {debugger.step:,} of {len(episode) - 1:,}", f"{self.speed}/s"]
        if episode.rewards is not None:
            parts += [f"so far {score(episode.rewards[: debugger.step].sum())}", f"seed {episode.seed}"]
        if episode.expert_actions is not None:
            parts.append(f"{apart:,} ≠ {'expert' if debugger.playable else 'label'}")
        return " · ".join(parts)

    def action_go(self, step: int) -> None:
        self._pause()
        self.debugger.go(step if step >= 0 else len(self.debugger.episode))
        self.update()

    def action_step(self, steps: int) -> None:
        self.action_go(max(0, self.debugger.step + steps))

    def action_jump(self) -> None:
        def accept(values: dict[str, str]) -> Then:
            step = parse_whole(values["step"], len(self.debugger.episode) - 1)
            return lambda: self.action_go(step)

        self.app.push_screen(
            Ask("Jump", [Field("step", "step", unset=f"0 to {len(self.debugger.episode) - 1}")], accept)
        )

    @on(MouseDown)
    @on(MouseMove)
    def _scrub(self, event: MouseDown | MouseMove) -> None:
        area = self.timeline.content_region
        if event.button and area.contains_point(event.screen_offset) and self.ready and not self.working:
            self.action_go(
                int(inspect.timeline_steps(len(self.debugger.episode), area.width)[event.screen_offset.x - area.x])
            )

    def action_play(self) -> None:
        if self.playing:
            self._pause()
        else:
            self.debugger.go(self.debugger.step % max(1, len(self.debugger.episode) - 1))
            self.playing, self._due = True, time.monotonic()
            self._clock.resume()
        self.update()

    def _pause(self) -> None:
        self.playing = False
        self._clock.pause()

    def on_screen_suspend(self) -> None:
        self._pause()

    def _tick(self) -> None:
        """Steps follow the clock, so a slow terminal drops frames and keeps the speed."""
        if self.playing and (steps := round((time.monotonic() - self._due) * self.speed)) > 0:
            self._due += steps / self.speed
            self.debugger.go(self.debugger.step + steps)
            if self.debugger.step == len(self.debugger.episode) - 1:
                self._pause()
            self.update()

    def action_speed(self, change: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + change, 0), len(SPEEDS) - 1)]
        self._due = time.monotonic()
        self.update()

    def action_until(self, kind: str) -> None:
        self._pause()
        conditions: dict[str, Breakpoint] = {"node": self.viewer.cursor, "change": "change", "disagree": "disagree"}
        if not self.debugger.run_until(conditions[kind]):
            self.tell("That does not happen in the rest of this episode.")
        self.update()

    def action_inspect(self, index: int) -> None:
        self.inspector = index if index >= 0 else (self.inspector + 1) % len(INSPECTORS)
        zoomed = self.maximized in self.panes.values()
        for number, pane in enumerate(self.panes.values()):
            pane.set_class(number == self.inspector, "-chosen")
            pane.border_title = f"{number + 1} {INSPECTORS[number].title()}"
        chosen = self.panes[INSPECTORS[self.inspector]]
        if zoomed:
            self.maximize(chosen, container=False)
        if zoomed or self.focused in self.panes.values():
            chosen.focus()

    def action_axis(self, which: int) -> None:
        count, axes = len(self.debugger.schema.coordinates), list(self.axes)
        axes[which] = (axes[which] + 1) % count
        if axes[0] == axes[1]:
            axes[1 - which] = self.axes[which]  # they swap
        self.axes = (axes[0], axes[1])
        self.action_inspect(INSPECTORS.index("map"))
        self.update()
