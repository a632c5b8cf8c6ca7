"""The engine of tuil. Names load on first use, so that importing the package costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tuil_core.analysis.evaluation import evaluate as evaluate
    from tuil_core.errors import InputError as InputError
    from tuil_core.errors import TuilError as TuilError
    from tuil_core.errors import WorkError as WorkError
    from tuil_core.runs import Run as Run
    from tuil_core.runs import list_runs as list_runs
    from tuil_core.runs import load_run as load_run
    from tuil_core.settings import Settings as Settings
    from tuil_core.training import train as train
    from tuil_core.training import train_events as train_events
    from tuil_core.tree import Tree as Tree

__version__ = "0.1.0"

_HOMES = {
    "InputError": "errors",
    "Run": "runs",
    "Settings": "settings",
    "Tree": "tree",
    "TuilError": "errors",
    "WorkError": "errors",
    "evaluate": "analysis.evaluation",
    "list_runs": "runs",
    "load_run": "runs",
    "train": "training",
    "train_events": "training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tuil_core' has no attribute {name!r}")
    return getattr(import_module(f"tuil_core.{_HOMES[name]}"), name)
