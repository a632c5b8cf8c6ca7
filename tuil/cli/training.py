"""Commands that ask an expert: check, train, frontier and record."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tuil.cli.options import Config, Force, Json, Out, Trust, with_settings
from tuil.cli.output import console, note, progress_bar, say, say_json, say_run, table, working
from tuil_core.algorithms import users_of
from tuil_core.base.errors import InputError, shell_line
from tuil_core.base.settings import OF_TABLES, OPTIONS, Settings
from tuil_core.workflows.configure import resolve

if TYPE_CHECKING:
    from tuil_core.runs import Run

_INPUTS = (
    *("env", "expert", "seed", "env_args", "max_steps", "feature_names", "action_names"),
    *("vecnormalize", "onnx_output", "onnx_rescale"),
)


def _train(settings: Settings, out: Path | None) -> tuple["Run", bool]:
    """The run, and whether Ctrl-C cut it short."""
    resolve(settings)  # mistakes show before the engine loads
    from tuil.views.style import percent, plural, score
    from tuil_core.base.progress import Progress
    from tuil_core.runs import Run
    from tuil_core.runs.events import RoundFinished, Started
    from tuil_core.runs.folder import HEAD
    from tuil_core.workflows.train import train_events

    path, detail = None, ""
    try:
        with progress_bar() as update, closing(train_events(settings, out)) as events:
            for event in events:
                if isinstance(event, Started):
                    path = event.path
                    if expert := event.expert_score:
                        note(f"The expert {event.expert_name} earns {score(expert.mean)} ± {score(expert.std)}.")
                    for line in event.notes:
                        note(line)
                elif isinstance(event, RoundFinished) and event.best == (best := event.round).number:
                    earned = score(best.score.mean) if best.score else percent(best.fidelity)
                    detail = f"best {earned} with {plural(len(best.tree), 'node')}"
                elif isinstance(event, Progress):
                    update(event.stage, event.fraction, detail)
    except KeyboardInterrupt:
        if path is None or not (path / HEAD).exists():
            note("Stopped before there was a tree.")
            raise
        return Run(path), True
    assert path is not None
    return Run(path), False


@with_settings()
def train(config: Config = None, out: Out = None, json: Json = False, **settings: Any) -> int:
    """Distil an expert, or recordings, into a tree."""
    run, interrupted = _train(Settings.parse(settings, config), out)
    if json:
        say_json(run.summary())
    else:
        say_run(run)
        note(f"Saved in {run.path}. Step through it with: tuil open {shell_line(out or run.name)}")
    return 130 * interrupted


@with_settings([name for name in OPTIONS if "auto" in users_of(name) and name not in ("algo", "demos", *OF_TABLES)])
def frontier(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="A saved run. Leave it out to train one.")] = None,
    pick: Annotated[int | None, typer.Option(metavar="NODES", help="Save the tree of this size as a run.")] = None,
    config: Config = None,
    out: Out = None,
    trust: Trust = False,
    json: Json = False,
    **settings: Any,
) -> int:
    """Show return and agreement against size, for a run or a new one."""
    from dataclasses import asdict

    from tuil.views.charts import frontier_chart
    from tuil.views.summary import FRONTIER_COLUMNS, frontier_cells, run_title
    from tuil_core.runs import load_run

    trains = config is not None or any(value is not None for value in settings.values())
    if trains and run:
        raise InputError("Both a run and training settings were given.", "Leave one of them out.")
    if trains:
        found, interrupted = _train(Settings.parse(settings, config), out)
    else:
        found, interrupted = load_run(run or "latest", trust=trust), False
    points, result = found.frontier, found.result
    assert result is not None
    if pick is not None:
        from tuil_core.workflows.debug import pick_size

        with working():
            picked = pick_size(found, pick, None if trains else out)
        say_json(picked.summary()) if json else say_run(picked)
        return 0
    expert = found.expert_return
    if json:
        rows = [asdict(point) | {"mean_return": point.score and point.score.mean} for point in points]
        say_json({"run": str(found.path), "expert_return": expert, "chosen_nodes": result.nodes, "points": rows})
    else:
        chart = frontier_chart(points, expert, result.round, min(console().width, 80), 16)
        say(run_title(found), "", *chart, "", *table(FRONTIER_COLUMNS, map(frontier_cells, points), left=0))
        note(f"Take another size with: tuil frontier {shell_line(found.name)} --pick NODES")
    return 130 * interrupted


@with_settings(_INPUTS)
def check(config: Config = None, json: Json = False, **settings: Any) -> None:
    """Show what tuil makes of an environment and an expert."""
    from tuil.views.summary import check_lines
    from tuil_core.base.progress import Progress
    from tuil_core.workflows.check import check_events

    with progress_bar() as update:
        for event in check_events(Settings.parse(settings, config)):
            if isinstance(event, Progress):
                update(event.stage, event.fraction, "")
            else:
                found = event
    say_json(found.to_json()) if json else say(*check_lines(found))


@with_settings((*_INPUTS, "jobs"))
def record(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A .csv or .tsv file.")],
    episodes: Annotated[int, typer.Option(metavar="N", help="How many to play.")] = 50,
    config: Config = None,
    force: Force = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Write an expert's episodes as a table that --demos reads."""
    from tuil.views.summary import score_lines
    from tuil_core.base.progress import Progress
    from tuil_core.runs.records import flatten_score
    from tuil_core.workflows.record import record_events

    with progress_bar() as update:
        for event in record_events(Settings.parse(settings, config), output, episodes, overwrite=force):
            if isinstance(event, Progress):
                update(event.stage, event.fraction, "")
            else:
                score = event
    if json:
        say_json({"output": str(output), **flatten_score(score)})
    else:
        say(*score_lines(score), f"Saved in {output}")
