"""The three ways to start a study."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from tuil_core.algorithms import ALGORITHMS, Algorithm
from tuil_core.base.settings import GENERAL_EXPERT, Settings, parse_value, read_config
from tuil_core.study import paper
from tuil_core.study.plan import Plan
from tuil_core.study.report import Report
from tuil_core.study.runner import complete, study_events
from tuil_core.workflows.configure import PAPER

_Path = str | PathLike[str]
_Seeds = int | Sequence[int]


def paper_plan(seeds: _Seeds = 5) -> Plan:
    """Each environment with its tuned expert, and with one from the general recipe."""
    grid = {"algo": [*paper.ALGORITHMS, "hybrid"]}
    cases = [{"env": env, "expert": expert} for env in PAPER for expert in (None, GENERAL_EXPERT)]
    return Plan.of("The paper, reproduced", {"preset": "paper"}, grid, seeds, cases, paper=True)


def comparison_plan(settings: dict[str, Any], algos: str | Sequence[str] = (), seeds: _Seeds = 5) -> Plan:
    """By default, every algorithm that can work with these settings."""
    settings = {name: value for name, value in settings.items() if value is not None}
    settings = (read_config(Path(config)) if (config := settings.pop("config", None)) else {}) | settings
    given = Settings.parse(settings)
    usable = [algo for algo in sorted(ALGORITHMS, key=lambda name: name == "auto") if _suits(ALGORITHMS[algo], given)]
    chosen = list(parse_value("feature_names", algos) or usable) if algos else usable
    task = Path(given.to_json()["env"] or given.to_json()["demos"] or "").name
    return Plan.of(f"Algorithms on {task}", settings, {"algo": chosen}, seeds)


def _suits(algorithm: Algorithm, given: Settings) -> bool:
    if given.demos:
        return algorithm.takes_demos and (given.env is not None or not algorithm.needs_env)
    return not given.preset or "preset" in algorithm.settings


def _run(plan: Plan, out: _Path | None, jobs: int | None, cluster: str | None) -> Report:
    return complete(study_events(plan, Path(out) if out else None, jobs, cluster))


def run_study(file: _Path, *, out: _Path | None = None, jobs: int | None = None, cluster: str | None = None) -> Report:
    """Run the grid in a TOML file, or finish it."""
    return _run(Plan.read(Path(file)), out, jobs, cluster)


def reproduce(
    seeds: _Seeds = 5, *, out: _Path | None = None, jobs: int | None = None, cluster: str | None = None
) -> Report:
    """The paper's Tables 2, 3 and 4."""
    return _run(paper_plan(seeds), out, jobs, cluster)


def compare(
    algos: str | Sequence[str] = (),
    seeds: _Seeds = 5,
    *,
    out: _Path | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    **settings: Any,
) -> Report:
    """Several algorithms with one expert and the same test episodes. The other keywords are those of `train`."""
    return _run(comparison_plan(settings, algos, seeds), out, jobs, cluster)
