"""The engine of tuil. Names load on first use, so that importing the package costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tuil_core.base.version import __version__ as __version__

if TYPE_CHECKING:
    from tuil_core.base.errors import InputError as InputError
    from tuil_core.base.errors import TuilError as TuilError
    from tuil_core.base.errors import WorkError as WorkError
    from tuil_core.base.settings import Settings as Settings
    from tuil_core.runs import Run as Run
    from tuil_core.runs import list_runs as list_runs
    from tuil_core.runs import load_run as load_run
    from tuil_core.study.presets import compare as compare
    from tuil_core.study.presets import reproduce as reproduce
    from tuil_core.study.presets import run_study as run_study
    from tuil_core.tree.tree import Tree as Tree
    from tuil_core.verification.verdict import Verdict as Verdict
    from tuil_core.workflows.audit import audit as audit
    from tuil_core.workflows.check import check as check
    from tuil_core.workflows.debug import Debugger as Debugger
    from tuil_core.workflows.evaluate import evaluate as evaluate
    from tuil_core.workflows.explain import explain as explain
    from tuil_core.workflows.export import export_tree as export_tree
    from tuil_core.workflows.import_tree import import_tree as import_tree
    from tuil_core.workflows.record import record as record
    from tuil_core.workflows.train import train as train
    from tuil_core.workflows.train import train_events as train_events
    from tuil_core.workflows.verify import verify as verify

_HOMES = {
    "Debugger": "workflows.debug",
    "InputError": "base.errors",
    "Run": "runs",
    "Settings": "base.settings",
    "Tree": "tree",
    "TuilError": "base.errors",
    "Verdict": "verification.verdict",
    "WorkError": "base.errors",
    "audit": "workflows.audit",
    "check": "workflows.check",
    "compare": "study.presets",
    "evaluate": "workflows.evaluate",
    "explain": "workflows.explain",
    "export_tree": "workflows.export",
    "import_tree": "workflows.import_tree",
    "list_runs": "runs",
    "load_run": "runs",
    "record": "workflows.record",
    "reproduce": "study.presets",
    "run_study": "study.presets",
    "train": "workflows.train",
    "train_events": "workflows.train",
    "verify": "workflows.verify",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tuil_core' has no attribute {name!r}")
    return getattr(import_module(f"tuil_core.{_HOMES[name]}"), name)
