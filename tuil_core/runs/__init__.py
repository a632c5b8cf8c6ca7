"""The run store. A run is a folder of JSON and plain arrays."""

from tuil_core.runs.finding import RunLike, list_runs, load_run, scan_runs
from tuil_core.runs.folder import delete_run
from tuil_core.runs.run import Run

__all__ = ["Run", "RunLike", "delete_run", "list_runs", "load_run", "scan_runs"]
