"""The form, and a run as it trains."""

from functools import partial
from pathlib import Path
from typing import Any

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Button, Footer, Input

from tuil.app.job import Job
from tuil.app.screens.base import Bar, key
from tuil.app.screens.form_page import FormPage
from tuil.app.widgets.dialogs import Ask, Choose, Sheet, Then
from tuil.app.widgets.field import Field
from tuil.app.widgets.form import SettingsForm
from tuil.app.widgets.pane import Pane
from tuil.app.widgets.tree_view import TreeView
from tuil.views.charts import reward_chart
from tuil.views.style import percent, plural, score
from tuil.views.summary import error_lines, note_lines, run_lines, score_lines
from tuil_core.base.errors import TuilError, printable
from tuil_core.base.options import parse_whole
from tuil_core.base.progress import Progress
from tuil_core.base.statistics import Score
from tuil_core.envs.builtin.catalog import SUGGESTED
from tuil_core.runs import Round, Run
from tuil_core.runs.events import RoundFinished, Started
from tuil_core.workflows.configure import PAPER, command_line
from tuil_core.workflows.findings import Check

_PRESETS: dict[str, dict[str, str]] = {
    **{f"The paper: AggreVaTe on {env}": {"env": env, "algo": "aggrevate", "preset": "paper"} for env in PAPER},
    **{f"The smallest good tree for {env}": {"env": env} for env in SUGGESTED[:-1]},
}


class TrainScreen(FormPage):
    AUTO_FOCUS = "#train"
    BINDINGS = [
        key("ctrl+r", "train", "Train", "Train with the settings in the form", show=True),
        key("ctrl+o", "open", "Step through", "Open the finished run in the debugger", show=True),
        key("f5", "check", "Check", "Try the environment and the expert, without training", show=True),
        key("ctrl+l", "presets", "Presets", "Fill the form with the paper's settings, or another task's"),
        key("ctrl+y", "copy", "Copy", "Copy the form as a tuil train line", show=True),
        key("ctrl+s", "record", "Record", "Save the expert's episodes as a table of demonstrations"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.form, self.viewer = SettingsForm(), TreeView()
        self.chart, self.result = Pane("Validation return", "chart"), Pane("Result", "result", wrap=True)
        self.started: Started | None = None
        self.rounds: list[Round] = []
        self.run: Run | None = None
        self._trained: dict[str, str] = {}

    def compose(self) -> ComposeResult:
        yield Bar.of_pages("Train")
        with Horizontal():
            buttons = [
                Button("Presets", action="screen.presets", compact=True),
                Button("Step through", id="open", action="screen.open", compact=True, disabled=True),
                Button("Train", "primary", id="train", action="screen.train", compact=True),
            ]
            yield from self.side("New run", [self.form], buttons)
            yield Vertical(self.progress, self.chart, self.viewer, self.result)
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self.progress.say("Press Enter to train.")
        self.chart.show_hint("Each round's validation episodes appear here, beside the expert's level.")
        self.viewer.clear("The best tree so far appears here.")
        self.result.show_hint(
            "The form is ready as it is. When the run ends, press Enter again to step through an episode."
        )
        self.set_timer(0.3, self._prepare)

    def _prepare(self) -> None:
        if self.job is None or self.job.finished:
            self.job = Job("tuil_core.workflows.train", "sklearn.tree")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        allowed = {
            "train": not self.busy,
            "record": not self.busy,
            "check": not self.busy,
            "open": self.run is not None,
        }
        return allowed.get(action, super().check_action(action, parameters))

    @on(Input.Submitted)
    def action_train(self) -> None:
        if self.busy:
            return None
        try:
            settings = self.form.settings()
        except TuilError as error:
            return self.fail(error)
        self.started, self.rounds, self.run = None, [], None
        self._trained = self.form.values
        self.query_one("#open").disabled = True
        self.chart.show_hint("Waiting for the first round.")
        self.chart.caption("")
        self.viewer.clear("")
        self.result.show_lines()
        return self.launch("tuil_core.workflows.train:train_events", settings)

    def receive(self, events: list[Any]) -> None:
        for event in events:
            if isinstance(event, Progress):
                self.progress.say(event.stage, event.fraction)
            elif isinstance(event, Score):
                self.result.show_lines(Text("The expert's episodes are saved."), *score_lines(event), figures=True)
            elif isinstance(event, Check):
                self.app.push_screen(Sheet(event.env, [*event.rows(), *(("note", note) for note in event.notes)]))
            elif isinstance(event, Started):
                self.started = event
                if expert := event.expert_score:
                    self.result.show_lines(
                        Text(f"The expert {printable(event.expert_name)}:"),
                        *score_lines(expert),
                        *note_lines(event.notes),
                        figures=True,
                    )
            elif isinstance(event, RoundFinished):
                self.rounds.append(event.round)
        if finished := [event for event in events if isinstance(event, RoundFinished)]:
            self._show_round(self.rounds[finished[-1].best - 1])

    def _show_round(self, best: Round) -> None:
        expert = self.started.expert_score.mean if self.started and self.started.expert_score else None
        earned = score(best.score.mean) if best.score else ""
        if best.score:
            self.chart.show(lambda width, height: reward_chart(self.rounds, expert, width, height))
            self.chart.caption(f"{plural(len(self.rounds), 'round')} · best {earned} · agrees {percent(best.fidelity)}")
        else:
            self.chart.show_hint("There is no environment, so there is no return to chart.")
        self.viewer.show_tree(best.tree)

    def fail(self, error: TuilError) -> None:
        self.form.mark(error)
        self.result.show_lines(*error_lines(error))

    def end(self) -> None:
        super().end()
        self.set_timer(1, self._prepare)
        if self.started is None or self.run is not None or not self.rounds:
            return
        try:
            self.run = run = Run(self.started.path, trust=True)
            self.viewer.show_tree(run.tree, run.stats())
        except TuilError as error:
            self.run = None
            self.fail(error)
            return
        button = self.query_one("#open")
        button.disabled = False
        self.refresh_bindings()
        if not self.failure:
            self.result.show_lines(*run_lines(run), figures=True)
            self.progress.say(f"Saved as {run.name}")
            if self.form.values == self._trained:  # not while the next run is being typed
                button.focus()

    def action_check(self) -> None:
        try:
            self.launch("tuil_core.workflows.check:check_events", self.form.settings())
        except TuilError as error:
            self.fail(error)

    def action_open(self) -> None:
        if self.run:
            self.tuil.debug_run(self.run)

    def action_presets(self) -> None:
        def choose(values: dict[str, str]) -> None:
            self.form.fill(values)
            self.query_one("#train").focus()

        self.app.push_screen(Choose("Presets", {name: partial(choose, values) for name, values in _PRESETS.items()}))

    def action_copy(self) -> None:
        try:
            line = command_line(self.form.settings())
        except TuilError as error:
            return self.fail(error)
        self.app.copy_to_clipboard(line)
        return self.tell(f"Copied: {line}")

    def action_record(self) -> None:
        def accept(values: dict[str, str]) -> Then:
            arguments = self.form.settings(), Path(values["file"]).expanduser(), parse_whole(values["episodes"])
            return lambda: self.launch("tuil_core.workflows.record:record_events", *arguments, overwrite=False)

        fields = [Field("file", "file", "demos.csv"), Field("episodes", "episodes", "50")]
        self.app.push_screen(Ask("Record the expert", fields, accept, "The demos field reads this file.", "Record"))
