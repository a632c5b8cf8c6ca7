"""The engine of tuil. Names load on first use, so that importing the package costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tuil_core.version import __version__ as __version__

if TYPE_CHECKING:
    from tuil_core.analysis.debugger import Debugger as Debugger
    from tuil_core.analysis.evaluation import evaluate as evaluate
    from tuil_core.analysis.explanation import explain as explain
    from tuil_core.analysis.verify.claims import verify as verify
    from tuil_core.analysis.verify.verdict import Verdict as Verdict
    from tuil_core.errors import InputError as InputError
    from tuil_core.errors import TuilError as TuilError
    from tuil_core.errors import WorkError as WorkError
    from tuil_core.exporting import export_tree as export_tree
    from tuil_core.importing import import_tree as import_tree
    from tuil_core.recording import record as record
    from tuil_core.runs import Run as Run
    from tuil_core.runs import list_runs as list_runs
    from tuil_core.runs import load_run as load_run
    from tuil_core.settings import Settings as Settings
    from tuil_core.study.presets import compare as compare
    from tuil_core.study.presets import reproduce as reproduce
    from tuil_core.study.presets import run_study as run_study
    from tuil_core.training import train as train
    from tuil_core.training import train_events as train_events
    from tuil_core.tree import Tree as Tree

_HOMES = {
    "Debugger": "analysis.debugger",
    "InputError": "errors",
    "Run": "runs",
    "Settings": "settings",
    "Tree": "tree",
    "TuilError": "errors",
    "Verdict": "analysis.verify.verdict",
    "WorkError": "errors",
    "compare": "study.presets",
    "evaluate": "analysis.evaluation",
    "explain": "analysis.explanation",
    "export_tree": "exporting",
    "import_tree": "importing",
    "list_runs": "runs",
    "load_run": "runs",
    "record": "recording",
    "reproduce": "study.presets",
    "run_study": "study.presets",
    "train": "training",
    "train_events": "training",
    "verify": "analysis.verify.claims",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tuil_core' has no attribute {name!r}")
    return getattr(import_module(f"tuil_core.{_HOMES[name]}"), name)
