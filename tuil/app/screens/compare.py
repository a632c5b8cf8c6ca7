"""Start a comparison or a study, watch its table fill in, and open any row's tree."""

from functools import partial
from pathlib import Path
from typing import Any

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Button, Footer, Input, Select

from tuil.app.screens.base import Bar, key
from tuil.app.screens.form_page import FormPage
from tuil.app.widgets.dialogs import Ask, Choose, Then
from tuil.app.widgets.field import Field
from tuil.app.widgets.form import SettingsForm
from tuil.app.widgets.pane import Pane
from tuil.app.widgets.table import Table
from tuil.views.style import FAINT, WARN, percent, plural, score
from tuil_core.base.errors import TuilError, printable
from tuil_core.base.options import parse_whole
from tuil_core.runs import load_run
from tuil_core.study import presets
from tuil_core.study.plan import Plan
from tuil_core.study.report import Report
from tuil_core.study.tables import header, notes, row_cells

_KINDS = ("algorithms", "the paper", "a study file")


class CompareScreen(FormPage):
    AUTO_FOCUS = "#start"
    HINTS = [*FormPage.HINTS, ("enter", "On a row of the table, open one of its trees")]
    BINDINGS = [
        key("ctrl+r", "start", "Start", "Start or resume the comparison", show=True),
        key("ctrl+n", "new", "Form", "Show the form again", show=True),
        key("ctrl+s", "save", "Save report", "Save the report as HTML, Markdown, LaTeX, CSV or JSON", show=True),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.form = SettingsForm(("algo", "seed", "jobs"))
        self.table, self.notes = Table("Results"), Pane("Notes", "notes", wrap=True)
        self.report: Report | None = None
        self.kind = Field(
            "kind", "compare", choices=_KINDS, about="Algorithms on one task, the paper's tables, or a grid."
        )
        self.algos = Field("algos", "algorithms", unset="all that apply", about="Such as dagger,viper,aggrevate.")
        self.file = Field("file", "file", unset="study.toml", about="The grid to run.")
        self.seeds = Field("seeds", "seeds", "5", about="Runs for each row.")
        self.cluster = Field("cluster", "cluster", unset="this machine", about="The address of a Dask scheduler.")

    def compose(self) -> ComposeResult:
        yield Bar.of_pages("Compare")
        with Horizontal():
            start = Button("Start", "primary", id="start", action="screen.start", compact=True)
            yield from self.side(
                "New comparison", [self.kind, self.algos, self.file, self.seeds, self.cluster, self.form], [start]
            )
            yield Vertical(self.progress, self.table, self.notes)
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.progress.say("Press Enter to start.")
        self.notes.show_hint(
            "Every algorithm gets the same expert and the same test episodes. The table fills in as runs finish."
        )
        self._show_fields()

    @on(Select.Changed)
    def _show_fields(self) -> None:
        kind = _KINDS.index(self.kind.value)
        self.form.display = self.algos.display = kind == 0
        self.file.display, self.seeds.display = kind == 2, kind != 2

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        allowed = {
            "start": not self.busy,
            "new": not self.busy and self.has_class("-reported"),
            "save": self.report is not None,
        }
        return allowed.get(action, super().check_action(action, parameters))

    def _plan(self) -> Plan:
        if self.file.display:
            return Plan.read(Path(self.file.value or "study.toml").expanduser())
        seeds = parse_whole(self.seeds.value)
        if self.form.display:
            return presets.comparison_plan(self.form.values, self.algos.value, seeds)
        return presets.paper_plan(seeds)

    @on(Input.Submitted)
    def action_start(self) -> None:
        if not self.busy:
            try:
                self.launch("tuil_core.study.runner:study_events", self._plan(), cluster=self.cluster.value or None)
                self.table.focus()
            except TuilError as error:
                self.fail(error)

    def action_new(self) -> None:
        self.remove_class("-reported")
        self.call_after_refresh(self.query_one("#start").focus)
        self.refresh_bindings()

    def receive(self, events: list[Any]) -> None:
        for event in events:
            if isinstance(event, Report):
                self.report = event
                self.add_class("-reported")
                self.refresh_bindings()
            elif self.report:
                self.report.add(event)
        if report := self.report:
            several = len(report.tasks) > 1
            self.table.fill(
                [*["task"] * several, *header(report)],
                ([*[row.task] * several, *row_cells(report, row)] for row in report.rows),
                1 + several,
            )
            self.progress.say(
                f"{report.title}: {report.done:,} of {plural(report.planned, 'run')}", report.done / report.planned
            )
            self.notes.show_lines(*_notes(report))

    def end(self) -> None:
        super().end()
        if self.report and not self.failure:
            self.progress.say(
                f"{self.report.done:,} of {plural(self.report.planned, 'run')} done. Enter opens a row's trees."
            )

    def on_data_table_row_selected(self, event: Table.RowSelected) -> None:
        assert self.report is not None
        row = self.report.rows[event.cursor_row]

        def open_(path: str) -> None:
            try:
                self.tuil.debug_run(load_run(path))
            except TuilError as error:
                self.complain(error)

        show = score if row.measure == "mean_return" else percent
        runs = {
            f"seed {seed}: {show(run[row.measure])}, {plural(run['nodes'], 'node')}": run["run"]
            for seed, run in sorted(row.runs.items())
        }
        if runs:
            self.app.push_screen(Choose(row.variant, {name: partial(open_, path) for name, path in runs.items()}))

    def action_save(self) -> None:
        def accept(values: dict[str, str]) -> Then:
            assert self.report is not None
            self.report.save(path := Path(values["file"]).expanduser())
            return lambda: self.tell(f"Saved in {path.absolute()}")

        hint = "The name's ending chooses: .html, .md, .tex, .csv or .json."
        self.app.push_screen(Ask("Save the report", [Field("file", "file", "report.html")], accept, hint, "Save"))


def _notes(report: Report) -> list[Text]:
    lines = []
    for task, rows in report.tasks.items():
        means = [mean for row in rows if (mean := row.mean("expert_return")) is not None]
        expert = f" The expert earns {score(means[0])}." if means else ""
        conclusion = report.conclusion(task) if report.done == report.planned else ""
        lines.append(Text.assemble((task, "bold"), f".{expert} {conclusion}"))
        lines += [Text(printable(f"{row.variant}: {row.verdict}")) for row in rows if row.verdict]
    said = [Text(printable(note), WARN if note.startswith("Failed") else FAINT) for note in notes(report)]
    return lines + sorted(said, key=lambda line: line.style == FAINT)
