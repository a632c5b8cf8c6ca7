"""The debugger: other episodes, what if, editing, and the ways on to exports and checks."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from rich.text import Text

from tuil.app.screens.base import key
from tuil.app.screens.frontier import FrontierScreen
from tuil.app.screens.stepper import Stepper
from tuil.app.screens.verify import VerifyScreen
from tuil.app.widgets.dialogs import Ask, Choose, Then
from tuil.app.widgets.field import Field
from tuil.app.widgets.what_if import WhatIf
from tuil.views.style import FAINT, GOOD, WARN, percent, score
from tuil.views.summary import evaluation_lines
from tuil_core.base.arrays import parse_numbers
from tuil_core.base.errors import TuilError
from tuil_core.base.options import parse_whole
from tuil_core.base.settings import parse_values
from tuil_core.envs.builtin.catalog import SUGGESTED
from tuil_core.explanation.playing import AGENTS_OWN, RANKS
from tuil_core.export import FORMATS
from tuil_core.runs import Run
from tuil_core.tree import Action, Test, Tree
from tuil_core.tree.text import exact, expression
from tuil_core.workflows.debug import Debugger
from tuil_core.workflows.evaluate import evaluate
from tuil_core.workflows.export import export_tree


class DebugScreen(Stepper):
    BINDINGS = [
        key("w", "what_if", "What if", "Change the state, and see the path move", show=True),
        key("a", "force", "Force", "Force an action, or let the tree play on from a changed state"),
        key(
            "e",
            "episode",
            "Episode",
            "Choose the worst, median or best episode, a seed, or the agent's own",
        ),
        key("t", "edit", "Edit", "Change the chosen node's threshold or action", show=True),
        key("less_than_sign", "nudge(-1)", "Lower threshold", "Lower the chosen node's threshold a little"),
        key("greater_than_sign", "nudge(1)", "Raise threshold", "Raise the chosen node's threshold a little"),
        key("x", "prune", "Prune", "Replace the chosen branch with a leaf"),
        key("u", "undo", "Undo", "Take back the last edit"),
        key("s", "save", "Save", "Save the shown tree as a new run"),
        key("left_square_bracket", "round(-1)", "Earlier round", "Show the tree of the round before"),
        key("right_square_bracket", "round(1)", "Later round", "Show the tree of the round after"),
        key("p", "frontier", "Frontier", "See return against size, and pick another tree"),
        key("r", "evaluate", "Evaluate", "Score the saved tree on more episodes, another environment or a table"),
        key("o", "export", "Export", "Write the shown tree as code, data or a picture"),
        key("v", "verify", "Verify", "Check rules, robustness, equivalence or return"),
        key("A", "audit", "Audit", "See where the tree is not the agent, and look for faults in the agent"),
        key("escape", "back", "Close", "Leave a what-if, and then this screen", show=True),
    ]

    def __init__(self, run: Run, **episode: Any) -> None:
        super().__init__(run)
        self._episode, self.round = episode, run.result.round if run.result else 1
        self.merits: tuple[float, float] | None = None  # of the saved tree and of the shown one

    def on_mount(self) -> None:
        self.call_next(self._load)

    def _load(self) -> None:
        def loaded(debugger: Debugger) -> None:
            self.debugger, self.ready, self.axes = debugger, True, debugger.main_coordinates()
            self.show_case(**self._episode)

        self.viewer.clear("If nothing appears here, this run could not be opened. Press escape.")
        self.attempt("Opening", lambda: Debugger(self.run), loaded)

    def show_case(
        self,
        seed: int | None = None,
        start: Sequence[float] | None = None,
        state: Sequence[float] | None = None,
        *,
        agent: bool = False,
        step: int = 0,
    ) -> None:
        """A step of the tree's or the agent's episode, chosen by its seed or its start, or else a single state."""
        debugger = self.debugger

        def play(work: Callable[[], None]) -> None:
            self.attempt("Playing", work, lambda _: debugger.go(step))

        if agent:
            play(partial(debugger.load_agent, (debugger.episode.seed or 0) if seed is None else seed))
        elif seed is not None:
            play(partial(debugger.load_seed, seed))
        elif start is not None:
            play(partial(debugger.load_start, np.array(start)))
        elif step:
            self.action_go(step)
        elif state is not None:
            debugger.supposed = np.array(state, dtype=np.float32)
            self.update()

    @property
    def unsaved(self) -> bool:
        return self.ready and bool(self.debugger.edits)

    def headline(self) -> Text:
        line, debugger = super().headline(), self.debugger
        if self.merits and debugger.tree != self.run.tree:
            before, now = self.merits
            show, what = (score, "mean") if debugger.playable else (percent, "accuracy")
            origin = "edited" if debugger.edits else f"round {self.round}"
            change = (f"{show(before)} → {show(now)}", f"bold {GOOD if now >= before else WARN}")
            line = Text.assemble((f"{origin}: ", "bold"), (f"{what} ", FAINT), change, (" · ", FAINT), line)
        return line

    def action_back(self) -> None:
        if self.ready and not self.working and self.debugger.supposed is not None:
            self.debugger.suppose(None)
        elif self.ready and not self.working and self.debugger.take.original:
            self.debugger.drop_branch()
        else:
            return super().action_back()
        return self.update()

    def _choose_action(self, title: str, then: Callable[[Any], None], default: str = "") -> None:
        actions = self.debugger.schema.actions

        def accept(values: dict[str, str]) -> Then:
            return partial(then, actions.parse(values["action"]) if values["action"] or not default else None)

        if actions.continuous:
            self.app.push_screen(
                Ask(title, [Field("action", "action", unset=default)], accept, f"Give {', '.join(actions.names)}.")
            )
        else:
            options = {default: partial(then, None)} if default else {}
            options |= {name: partial(then, value) for name, value in zip(actions.names, actions.values, strict=True)}
            self.app.push_screen(Choose(title, dict(options)))

    def action_what_if(self) -> None:
        def connect() -> None:
            with suppress(TuilError):  # the path moves without the environment and the expert too
                _ = self.debugger.inputs

        self.attempt("Loading", connect, lambda _: self.app.push_screen(WhatIf(self.debugger, self.update)))

    def action_force(self) -> None:
        def play_on(action: Action | None) -> None:
            self.attempt("Playing on", lambda: self.debugger.play_on(action))

        self._choose_action(
            "Take this action, then play on", play_on, "the tree's own" * (self.debugger.supposed is not None)
        )

    def action_episode(self) -> None:
        debugger = self.debugger

        def accept(values: dict[str, str]) -> Then:
            return partial(self.show_case, parse_whole(values["seed"]))

        options: dict[str, Callable[[], Any]] = {
            f"The {rank} of a hundred": partial(self.attempt, "Playing", partial(debugger.load_rank, rank))
            for rank in RANKS
        }
        if debugger.playable:
            watching = debugger.episode.title == AGENTS_OWN
            other = partial(self.show_case, debugger.episode.seed, agent=not watching)
            options[f"The {'tree' if watching else 'agent'}'s own, from this seed"] = other
        options["By seed…"] = lambda: self.app.push_screen(Ask("Episode", [Field("seed", "seed")], accept))
        self.app.push_screen(Choose("Episode", options))

    def change_tree(self, change: Callable[[], Any]) -> None:
        debugger = self.debugger

        def work() -> None:
            change()
            self.merits = debugger.merit(self.run.tree), debugger.merit(debugger.tree)

        self.attempt("Playing", work)

    def action_edit(self) -> None:
        debugger, node = self.debugger, self.viewer.cursor
        if not isinstance(test := debugger.tree.nodes[node], Test):
            return self._choose_action(
                "This leaf's action", lambda action: self.change_tree(partial(debugger.set_action, node, action))
            )

        def accept(values: dict[str, str]) -> Then:
            (threshold,) = parse_numbers(values["threshold"], ["the threshold"])
            return lambda: self.change_tree(partial(debugger.set_threshold, node, threshold))

        field = Field("threshold", "threshold", exact(test.threshold))
        self.app.push_screen(Ask("Edit", [field], accept, f"{expression(test, debugger.schema)} ≤ threshold"))
        return None

    def action_nudge(self, direction: int) -> None:
        self.change_tree(partial(self.debugger.nudge, self.viewer.cursor, direction))

    def action_prune(self) -> None:
        self.change_tree(partial(self.debugger.prune, self.viewer.cursor))

    def action_undo(self) -> None:
        if self.debugger.edits:
            self.change_tree(self.debugger.undo)
        else:
            self.tell("There is nothing to undo.")

    def action_save(self) -> None:
        def saved(run: Run) -> None:
            self.app.switch_screen(DebugScreen(run))
            self.tell(f"Saved as {run.name}.")

        if self.debugger.tree == self.run.tree:
            self.tell("This tree is saved already.")
        else:
            self.attempt("Testing and saving", self.debugger.save, saved)

    def show_round(self, number: int) -> None:
        def change() -> None:
            self.debugger.view(self.run.tree_of(number))
            self.round = number

        if self.debugger.edits:
            self.tell("Save or undo the edits first.")
        else:
            self.change_tree(change)

    def action_round(self, change: int) -> None:
        if 1 <= self.round + change <= self.run.round_count:
            self.show_round(self.round + change)
        else:
            self.tell(f"This is the {'last' if change > 0 else 'first'} round.")

    def action_frontier(self) -> None:
        self.app.push_screen(FrontierScreen(self.run, self.show_round))

    def action_verify(self) -> None:
        if self.debugger.tree != self.run.tree:
            self.tell("Checks apply to a saved tree. Press s to save this one.")
        else:
            self.app.push_screen(VerifyScreen(self.run, self.show_case))

    def action_audit(self) -> None:
        if self.debugger.tree != self.run.tree:
            self.tell("An audit applies to a saved tree. Press s to save this one.")
        else:
            self.tuil.audit_run(self.run)

    def action_evaluate(self) -> None:
        def show(result: Any) -> None:
            self.tell(". ".join(" ".join(line.plain.split()).rstrip(".") for line in evaluation_lines(result)))

        def accept(values: dict[str, str]) -> Then:
            episodes = parse_whole(typed) if (typed := values.pop("episodes")) else None
            work = partial(evaluate, self.run, episodes, jobs=1, **parse_values(values))
            return lambda: self.attempt("Scoring", work, show)

        own = "the run's own" if self.run.settings.env else "none"
        fields = [
            Field("episodes", "episodes", unset="1000"),
            Field("env", "environment", unset=own, suggestions=SUGGESTED),
            Field("env_args", "env args", unset=own),
            Field("feature_names", "feature names", unset="the environment's"),
            Field("action_names", "action names", unset="the environment's"),
            Field("demos", "or a table", unset="a file to score it on"),
            Field("action_column", "action column", unset=self.run.settings.action_column),
        ]
        self.app.push_screen(Ask("Evaluate the saved tree", fields, accept))

    def action_export(self) -> None:
        source: Run | Tree = self.run if self.debugger.tree == self.run.tree else self.debugger.tree

        def ask(format: str) -> None:
            self.ask_to_save(f"Export as {format}", f"policy{FORMATS[format]}", partial(export_tree, source, format))

        self.app.push_screen(
            Choose("Export", {f"{name:<9}{suffix}": partial(ask, name) for name, suffix in FORMATS.items()})
        )
