"""Commands that read saved runs."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tuil.cli.options import Force, Json, RunName, Trust, with_settings
from tuil.cli.output import note, say, say_json, say_run, start_app, table, working, write
from tuil_core.base.errors import InputError
from tuil_core.export import FORMATS


def runs(json: Json = False) -> None:
    """List the saved runs, newest first."""
    from tuil_core.runs import scan_runs

    found, broken = scan_runs()
    if json:
        say_json([run.summary() for run in found])
    elif found:
        from tuil.views.summary import RUN_COLUMNS, run_cells

        say(*table(RUN_COLUMNS, map(run_cells, found), left=3))
    else:
        note("There are no runs yet. Make one with: tuil train --env CartPole-v1")
    for error in broken.values():
        note(f"Skipped: {error.message}")


def show(
    run: RunName,
    whole: Annotated[bool, typer.Option("--all", help="Show every node of a large tree.")] = False,
    json: Json = False,
) -> None:
    """Print a run's figures and its tree."""
    from tuil_core.runs import load_run

    found = load_run(run)
    if json:
        tree = found.tree.to_json() if found.has_tree else None
        say_json(found.summary() | {"settings": found.settings.to_json(), "tree": tree})
    else:
        say_run(found, sys.maxsize if whole else 200)


def open_(
    run: RunName,
    seed: Annotated[int | None, typer.Option(metavar="S", help="Play the episode with this seed.")] = None,
    start: Annotated[str | None, typer.Option(metavar="X,Y,…", help="Play from this state, with angles whole.")] = None,
    agent: Annotated[bool, typer.Option("--agent", help="Watch the agent play, in place of the tree.")] = False,
    step: Annotated[int, typer.Option(metavar="N", help="Begin at this step.")] = 0,
    trust: Trust = False,
) -> None:
    """Step through a run's episode in the app."""
    from tuil_core.base.arrays import parse_numbers
    from tuil_core.runs import load_run

    found = load_run(run, trust=trust)
    names = [feature.name for feature in found.tree.schema.coordinates]
    if agent and start is not None:
        raise InputError("--agent does not apply to a start of your choice.", "Give --seed instead.")
    coordinates = None if start is None else parse_numbers(start, names)
    start_app(found, seed=seed, start=coordinates, agent=agent, step=step)


@with_settings(
    ("env", "env_args", "feature_names", "action_names", "demos", "action_column"),
    demos="A table to score the tree on.",
)
def evaluate(
    run: RunName,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="How many to play. Default: 1000.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="Reset with S, S+1, … Default: its test seeds.")] = None,
    trust: Trust = False,
    json: Json = False,
    **changes: Any,
) -> None:
    """Score a run's tree: its return in an environment, or its accuracy on a table."""
    from tuil.views.summary import evaluation_lines, run_title
    from tuil_core.base.statistics import Score
    from tuil_core.runs import load_run
    from tuil_core.runs.records import flatten_score
    from tuil_core.workflows.evaluate import evaluate as play

    found = load_run(run, trust=trust)
    with working():
        result = play(found, episodes, seed, **changes)
    figures = flatten_score(result) if isinstance(result, Score) else vars(result)
    say_json({"run": str(found.path), **figures}) if json else say(run_title(found), *evaluation_lines(result))


def explain(
    run: RunName,
    state: Annotated[str, typer.Option(metavar="X,Y,…", help="A value for each feature.")],
    trust: Trust = False,
    json: Json = False,
) -> None:
    """Say which tests fire in a state, and what would change the action."""
    from tuil_core.workflows.explain import explain as explain_state

    found = explain_state(run, state, trust=trust)
    with working():
        _ = found.agent_action
    if json:
        return say_json(found.to_json())
    from tuil.views.style import action_text
    from tuil.views.summary import why_lines

    return say(*found.tests, action_text(found.schema.actions, found.action), "", *why_lines(found))


def export(
    run: RunName,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="|".join(FORMATS), help="Default: the output's, or python.", autocompletion=lambda: list(FORMATS)
        ),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: print it.")] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a run's tree as code, data or a picture."""
    from tuil_core.workflows.export import export_tree

    content = export_tree(run, format, output, overwrite=force)
    if output:
        say_json({"output": str(output)}) if json else note(f"Saved in {output}")
    elif isinstance(content, bytes) and (json or sys.stdout.isatty()):
        raise InputError("ONNX is not text.", "Add --output FILE.onnx.")
    elif json:
        say_json({"content": content})
    else:
        write(content if isinstance(content, bytes) else content.encode())  # a file's encoding is not the terminal's
