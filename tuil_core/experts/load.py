"""From the `expert` setting to an expert."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.base import files
from tuil_core.base.errors import InputError
from tuil_core.base.options import to_plain
from tuil_core.base.progress import Progress
from tuil_core.base.settings import BUILT_IN_EXPERT
from tuil_core.base.usercode import load_object, split_reference
from tuil_core.envs.simulator import Simulator
from tuil_core.experts.expert import Expert
from tuil_core.experts.objects import Function, Predictor
from tuil_core.experts.onnx import OnnxExpert
from tuil_core.experts.qlearning import load_qlearning
from tuil_core.experts.qtable import QTable
from tuil_core.experts.sb3 import Sb3Expert

_KINDS = f"Give {BUILT_IN_EXPERT}, a .zip, .onnx, .npy or .npz file, or file.py:name."


def load_expert(source: Any, simulator: Simulator, statistics: str | None = None) -> Generator[Progress, None, Expert]:
    if statistics and not (isinstance(source, str) and source.lower().endswith(".zip")):
        raise InputError("--vecnormalize belongs to a Stable-Baselines3 zip.", "Leave it out.", "vecnormalize")
    if not isinstance(source, str):
        return _from_object(
            "array" if hasattr(source, "tolist") else str(to_plain(source)).strip("<>"), source, simulator
        )
    if source == BUILT_IN_EXPERT:
        return (yield from load_qlearning(simulator))
    if source.startswith("<"):
        hint = "Pass it again as expert=... from Python, or train from file.py:name."
        raise InputError(f"The expert {source} was a Python object, which a run cannot store.", hint, "expert")
    if reference := split_reference(source):
        path, name = reference
        expert = _from_object(f"{path.name}:{name}", load_object(path, name, "expert"), simulator)
    else:
        expert = _from_file(path := Path(source), simulator, statistics)
    with files.reading(path, "expert"):
        expert.digest = files.digest(path)
    return expert


def _from_file(path: Path, simulator: Simulator, statistics: str | None) -> Expert:
    suffix = path.suffix.lower()
    if suffix not in (".zip", ".onnx", ".npy", ".npz"):
        raise InputError(f"{path} is not a kind of expert that tuil reads.", _KINDS, "expert")
    if not path.is_file():
        raise InputError(f"There is no file {path}.", "Check the path.", "expert")
    if suffix == ".zip":
        return Sb3Expert(path, simulator, statistics)
    return OnnxExpert(path, simulator) if suffix == ".onnx" else QTable.read(path, simulator)


def _from_object(name: str, policy: Any, simulator: Simulator) -> Expert:
    if isinstance(policy, np.ndarray):
        return QTable(name, {"q": policy}, simulator)
    if isinstance(policy, type):
        raise InputError(f"The expert {name} is a class.", "Give an instance of it.", "expert")
    if hasattr(policy, "predict"):
        return Predictor(name, policy, simulator)
    if callable(policy):
        return Function(name, policy, simulator)
    raise InputError(f"The expert {name} cannot be called, and has no predict method.", _KINDS, "expert")
