"""The audit command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tuil.cli.options import Force, Json, RunName, Trust, with_settings
from tuil.cli.output import note, progress_bar, say, say_json, table
from tuil_core.base.errors import shell_line

if TYPE_CHECKING:
    from rich.text import Text

    from tuil_core.explanation.auditing.sections import Section

_MOST_ROWS = 12


@with_settings(("jobs",))
def audit(
    run: RunName,
    seeds: Annotated[int, typer.Option(metavar="N", help="Train N more trees, to see which parts stay the same.")] = 0,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE.html", help="Save a page.")] = None,
    force: Force = False,
    trust: Trust = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Show what a tree says about its agent, where it does not, and the agent's own faults."""
    from rich.text import Text

    from tuil_core.explanation.auditing.report import Audit, check_page
    from tuil_core.workflows.audit import audit_events

    if output:
        check_page(output, overwrite=force)
    with progress_bar() as update:
        for event in audit_events(run, seeds=seeds, trust=trust, **settings):
            if isinstance(event, Audit):
                found = event
            else:
                update(event.stage, event.fraction, "")
    if output:
        found.save(output, overwrite=force)
        note(f"Saved in {output}")
    if json:
        return say_json(found.to_json())
    lines = [line for section in found.sections for line in _lines(section, run)]
    return say(Text(found.title, "bold"), *lines, *["Add --seeds 5 to see it."] * (not seeds))


def _lines(section: "Section", run: str) -> list["Text | str"]:
    from rich.text import Text

    from tuil.views.style import ACCENT, FAINT

    rows = section.rows[:_MOST_ROWS]
    lines: list[Text | str] = ["", Text(section.title, f"bold {ACCENT}"), *section.sentences]
    lines += table(section.header, (row.cells for row in rows), left=len(section.header)) if rows else []
    if len(rows) < len(section.rows):
        lines.append(Text(f"--json and --output give all {len(section.rows):,} rows.", FAINT))
    if rows and (case := rows[0].case) and case.seed is not None:
        where = f"--seed {case.seed}" + f" --step {case.step}" * bool(case.step) + " --agent" * case.agent
        lines.append(Text(f"Step through the first with: tuil open {shell_line(run)} {where}", FAINT))
    return lines
