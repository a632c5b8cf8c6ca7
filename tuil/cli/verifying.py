"""The verify command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tuil.cli.options import Json, RunName, Trust
from tuil.cli.output import say, say_json, start_app, working
from tuil_core.base.errors import shell_line


def verify(
    run: RunName,
    rule: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help='Such as "when x > 0, the action is left". Repeatable.')
    ] = None,
    rules: Annotated[Path | None, typer.Option(metavar="FILE", help="Rules from a file: one a line, or TOML.")] = None,
    robustness: Annotated[
        bool, typer.Option("--robustness", help="Measure distances, and return under noise.")
    ] = False,
    radius: Annotated[
        float | None, typer.Option(metavar="SD", help="Claim that no smaller change alters a visited state's action.")
    ] = None,
    same_as: Annotated[str | None, typer.Option(metavar="RUN", help="Claim that both trees always agree.")] = None,
    min_return: Annotated[float | None, typer.Option(metavar="R", help="Claim this return from every start.")] = None,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="Episodes behind a tested claim.")] = None,
    open_: Annotated[bool, typer.Option("--open", help="Step through the first counterexample.")] = False,
    trust: Trust = False,
    json: Json = False,
) -> int:
    """Check claims about a tree. Exits with 0 if all hold, 1 if one is refuted, 3 if one is undecided."""
    from tuil.views.summary import verdict_lines
    from tuil_core.runs import load_run
    from tuil_core.tree.text import exact
    from tuil_core.verification.verdict import exit_code
    from tuil_core.workflows.verify import verify as check

    found = load_run(run, trust=trust)
    with working():
        claims: dict[str, Any] = {"rules_file": rules, "radius": radius, "same_as": same_as, "min_return": min_return}
        verdicts = check(found, rule or (), robustness=robustness, episodes=episodes, **claims)
    code = exit_code(verdicts)
    if json:
        say_json(
            {"run": str(found.path), "holds": {0: True, 1: False}.get(code), "claims": [v.to_json() for v in verdicts]}
        )
    for verdict in () if json else verdicts:
        say(*verdict_lines(verdict))
        if verdict.seed is not None or verdict.start:
            where = f"--start={','.join(map(exact, verdict.start))}" if verdict.start else f"--seed {verdict.seed}"
            say(f"  Step through it with: tuil open {shell_line(run)} {where}")
    if open_ and (failed := next((verdict for verdict in verdicts if verdict.status == "refuted"), None)):
        start_app(found, seed=failed.seed, start=failed.start, state=failed.state)
    return code
