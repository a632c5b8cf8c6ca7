"""A run in a notebook: its figures, its notes and its tree."""

from typing import TYPE_CHECKING

from tuil_core.base.markup import heading, panel, paragraph, table
from tuil_core.tree.display import tree_html
from tuil_core.tree.text import number

if TYPE_CHECKING:
    from tuil_core.runs.run import Run


def run_html(run: "Run") -> str:
    title = heading(f"{run.name} · {run.env_name} · {run.origin}" + f" · {run.status}" * (run.status != "finished"))
    if (result := run.result) is None:
        return panel(title, paragraph("It has no tree yet."))
    rows = [
        (name, f"{number(score.mean)} ± {number(score.std)} over {score.episodes:,} episodes")
        for name, score in (("return", result.score), ("expert's return", result.expert_score))
        if score
    ]
    if result.fidelity is not None:
        rows.append(("agreement" if run.settings.env else "accuracy", f"{result.fidelity:.1%}"))
    rows.append(("size", f"{result.nodes:,} nodes, {run.terms:,} terms, depth {result.depth}"))
    return panel(
        title,
        paragraph(run.verdict),
        table(rows),
        *(paragraph(note, "note") for note in run.notes),
        tree_html(run.tree),
    )
