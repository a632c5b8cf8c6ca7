"""The run store. A run is a folder of JSON and plain arrays."""

from tuil_core.runs.finding import RunLike, list_runs, load_run, scan_runs
from tuil_core.runs.records import EnvRecord, Episode, FrontierPoint, Result, Round
from tuil_core.runs.run import Run

__all__ = [
    "EnvRecord",
    "Episode",
    "FrontierPoint",
    "Result",
    "Round",
    "Run",
    "RunLike",
    "list_runs",
    "load_run",
    "scan_runs",
]
