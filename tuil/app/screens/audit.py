"""The audit of a saved run, one part at a time."""

from dataclasses import asdict
from typing import Any

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Footer, Static

from tuil.app.screens.base import Bar, key
from tuil.app.screens.job_page import JobPage
from tuil.app.widgets.dialogs import Ask, Then
from tuil.app.widgets.field import Field
from tuil.app.widgets.progress import ProgressLine
from tuil.app.widgets.table import Table
from tuil.views.style import plural
from tuil.views.summary import error_lines, run_title
from tuil_core.base.errors import TuilError, printable
from tuil_core.base.options import parse_whole
from tuil_core.base.progress import Progress
from tuil_core.explanation.auditing.report import Audit
from tuil_core.explanation.auditing.sections import PARTS, Row
from tuil_core.runs import Run


class Words(VerticalScroll):
    """A box that is as tall as its text, up to a limit."""

    def __init__(self) -> None:
        self.body = Static()
        super().__init__(self.body, classes="box words")

    def say(self, title: str, *lines: Text | str) -> None:
        self.border_title = Content(title)
        self.body.update(Text("\n").join(Text(printable(line)) if isinstance(line, str) else line for line in lines))


class AuditScreen(JobPage):
    AUTO_FOCUS = None
    HINTS = [("↑ ↓ j k g G", "Choose a row"), ("tab", "Focus the next pane")]
    BINDINGS = [
        key("right,l", "turn(1)", "Next part", "Show the next part", show=True, priority=True),
        key("left,h", "turn(-1)", "Previous part", "Show the previous part", priority=True),
        *(key(str(n + 1), f"part({n})", name, f"Show the {name.lower()}") for n, name in enumerate(PARTS)),
        key("enter", "open", "Step through", "Step through an example of this row", show=True, priority=True),
        key("t", "open_tree", "The tree's", "Step through the tree's episode from the same seed"),
        key("s", "seeds", "Seeds", "Train from other seeds, to see which parts stay the same", show=True),
        key("o", "save", "Save page", "Save the audit as one HTML file", show=True),
        key("escape", "back", "Close", "Go back", show=True),
    ]

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run, self.part = run, 0
        self.audit: Audit | None = None
        self.parts, self.progress = Bar(id="parts"), ProgressLine()
        self.about, self.table = Words(), Table("")

    def compose(self) -> ComposeResult:
        yield from (Bar(run_title(self.run)), self.parts, self.about, self.table, self.progress)
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.about.say("Audit", "tuil is playing the agent and the tree, and trying changes to each.")
        self._show_rows(shown=False)
        self._start(0)

    def on_unmount(self) -> None:
        if self.job:
            self.job.kill()  # it has nothing to save

    def _start(self, seeds: int) -> None:
        self.progress.display = True
        self.progress.say("Starting", 0)
        self.launch("tuil_core.workflows.audit:audit_events", self.run.path, seeds=seeds, trust=self.run.trusted)

    def receive(self, events: list[Any]) -> None:
        for event in events:
            if isinstance(event, Progress):
                self.progress.say(event.stage, event.fraction)
            else:
                self.audit = event
                self.action_part(self.part)

    def fail(self, error: TuilError) -> None:
        if self.audit:
            self.complain(error)
        else:
            self.about.say("Audit", *error_lines(error))

    def end(self) -> None:
        self.progress.display = False
        super().end()

    @property
    def chosen(self) -> Row | None:
        rows = self.audit.sections[self.part].rows if self.audit else ()
        return rows[self.table.cursor_row] if self.table.cursor_row < len(rows) else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        case = self.chosen.case if self.chosen else None
        ready = {"open": case, "open_tree": case and case.seed is not None, "seeds": self.audit and not self.busy}
        needs_audit = action in ("turn", "part", "save")
        return True if ready.get(action, self.audit or not needs_audit) else None

    def _show_rows(self, *, shown: bool) -> None:
        self.table.display = shown
        self.about.set_class(not shown, "-alone")
        (self.table if shown else self.about).focus()

    def action_turn(self, change: int) -> None:
        self.action_part((self.part + change) % len(PARTS))

    def action_part(self, part: int) -> None:
        assert self.audit is not None
        self.part, section = part, self.audit.sections[part]
        tabs = (
            f"[b reverse] {n + 1} {name} [/]" if n == part else f"[@click=screen.part({n})] {n + 1} {name} [/]"
            for n, name in enumerate(PARTS)
        )
        self.parts.update("".join(tabs))
        hint = ["Press s to see it."] * (PARTS[part] == "Stability" and not section.rows)
        self.about.say(section.title, *section.sentences, *hint)
        self.table.move_cursor(row=0)
        self._fill()
        self._show_rows(shown=bool(section.rows))
        self.refresh_bindings()

    def on_resize(self) -> None:
        self._fill()

    def _fill(self) -> None:
        if self.audit and (section := self.audit.sections[self.part]).rows:
            self.table.fill_wrapped(section.header, [row.cells for row in section.rows], self.size.width)
            self.table.border_subtitle = plural(len(section.rows), "row")

    def on_data_table_row_highlighted(self) -> None:
        self.refresh_bindings()

    def on_data_table_row_selected(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if self.chosen and (case := self.chosen.case):
            self.tuil.debug_run(self.run, **asdict(case))

    def action_open_tree(self) -> None:
        if self.chosen and (case := self.chosen.case):
            self.tuil.debug_run(self.run, seed=case.seed)

    def action_seeds(self) -> None:
        def accept(values: dict[str, str]) -> Then:
            seeds = parse_whole(values["seeds"])

            def start() -> None:
                self.action_part(PARTS.index("Stability"))
                self._start(seeds)

            return start

        hint = "Each takes as long as this run took to train."
        self.app.push_screen(Ask("Train from other seeds", [Field("seeds", "how many", "5")], accept, hint, "Train"))

    def action_save(self) -> None:
        assert self.audit is not None
        self.ask_to_save("Save the audit", "audit.html", self.audit.save)
