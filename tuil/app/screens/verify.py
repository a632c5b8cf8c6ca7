"""Claims about a saved tree, and their verdicts."""

from collections.abc import Callable
from typing import Any

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Button, Footer, Input

from tuil.app.screens.base import Bar, key
from tuil.app.screens.job_page import JobPage
from tuil.app.widgets.field import Field
from tuil.app.widgets.pane import Pane
from tuil.views.summary import error_lines, run_title, verdict_lines
from tuil_core.base.arrays import parse_numbers
from tuil_core.base.errors import TuilError
from tuil_core.runs import Run
from tuil_core.verification.verdict import Verdict


class VerifyScreen(JobPage):
    AUTO_FOCUS = "Input"
    HINTS = [("tab ↑ ↓", "Move between fields"), ("enter", "Check the claims that are filled in")]
    BINDINGS = [
        key("ctrl+r", "check", "Check", "Check the claims that are filled in", show=True),
        key("ctrl+o", "open", "Open counterexample", "Step through the first counterexample", show=True),
        key("escape", "back", "Close", "Go back", show=True),
    ]

    def __init__(self, run: Run, show_case: Callable[..., None]) -> None:
        super().__init__()
        self.run, self.show_case, self.verdicts = run, show_case, list[Verdict]()
        self.results, actions = Pane("Verdicts", wrap=True), run.schema.actions
        outcome = f"{actions.names[0]} <= 0" if actions.continuous else f"the action is {actions.names[-1]}"
        self.fields = [
            Field("rules", "rule", unset=f"when {run.schema.names[0]} > 0, {outcome}"),
            Field("rules_file", "rules from a file", unset="rules.toml"),
            Field("same_as", "same as the run", unset="its name"),
            Field("min_return", "return at least", unset="from every start state"),
            Field("radius", "robust within", unset="standard deviations; 0 only measures"),
        ]

    def compose(self) -> ComposeResult:
        yield Bar(run_title(self.run))
        with Vertical(*self.fields, id="claims", classes="box") as box:
            box.border_title = "Claims"
            with Horizontal(classes="buttons"):
                yield Button("Check", "primary", action="screen.check", compact=True)
        yield self.results
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self.results.show_hint(
            f"Fill in any of the claims, and press Enter. The features are {', '.join(self.run.schema.names[:40])}."
        )

    def on_unmount(self) -> None:
        if self.job:
            self.job.kill()  # it has nothing to save

    @property
    def refuted(self) -> Verdict | None:
        return next((verdict for verdict in self.verdicts if verdict.status == "refuted"), None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.refuted is not None if action == "open" else True

    @on(Input.Submitted)
    def action_check(self) -> None:
        if self.busy:
            return
        claims: dict[str, Any] = {field.key: field.value for field in self.fields if field.value}
        try:
            for name in ("min_return", "radius"):
                if name in claims:
                    (claims[name],) = parse_numbers(claims[name], [name], exact=True)
        except TuilError as error:
            self.fail(error)
            return
        self.results.show_hint("Checking…")
        self.launch("tuil_core:verify", self.run.path, **claims, trust=self.run.trusted)

    def receive(self, events: list[Any]) -> None:
        if events:
            self.verdicts = events[-1]
            self.results.show_lines(*(line for verdict in self.verdicts for line in (*verdict_lines(verdict), Text())))

    def fail(self, error: TuilError) -> None:
        self.verdicts = []
        self.results.show_lines(*error_lines(error))
        self.refresh_bindings()

    def action_open(self) -> None:
        if failed := self.refuted:
            self.app.pop_screen()
            self.show_case(failed.seed, failed.start, failed.state)
