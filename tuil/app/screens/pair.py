"""Two runs side by side."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Footer

from tuil.app.screens.base import Page, key
from tuil.app.widgets.pane import Pane
from tuil.app.widgets.tree_view import TreeView
from tuil.views.charts import return_scale, reward_chart
from tuil.views.summary import run_lines
from tuil_core.base.errors import TuilError
from tuil_core.runs import Run


class PairScreen(Page):
    AUTO_FOCUS = "TreeView"
    BINDINGS = [key("escape", "back", "Close", "Go back", show=True)]

    def __init__(self, *runs: Run) -> None:
        super().__init__()
        self.runs = runs
        self.columns = [
            (Pane(run.name, classes="facts", wrap=True), Pane("Validation return"), TreeView(id=None)) for run in runs
        ]

    def compose(self) -> ComposeResult:
        yield Horizontal(*(Vertical(*panes) for panes in self.columns))
        yield Footer(compact=True)

    def on_mount(self) -> None:
        try:
            self._show()
        except TuilError as error:
            self.complain(error)

    def _show(self) -> None:
        """Runs on one environment share a scale."""
        lows, highs = zip(*(return_scale(run.rounds, run.expert_return) for run in self.runs), strict=True)
        shared = (min(lows), max(highs)) if len({run.env_name for run in self.runs}) == 1 else None
        for run, (facts, chart, viewer) in zip(self.runs, self.columns, strict=True):
            facts.show_lines(*run_lines(run), figures=True)
            facts.caption(f"{run.env_name} · {run.origin}")
            chart.show(partial(reward_chart, run.rounds, run.expert_return, scale=shared))
            viewer.show_tree(run.tree, run.stats())
