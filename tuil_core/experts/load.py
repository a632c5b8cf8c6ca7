"""From the `expert` setting to an expert."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.base import files
from tuil_core.base.errors import InputError
from tuil_core.base.options import flag, to_plain
from tuil_core.base.progress import Progress
from tuil_core.base.settings import BUILT_IN_EXPERT, BUILT_IN_EXPERTS
from tuil_core.base.usercode import load_object, split_reference
from tuil_core.envs.simulator import Simulator
from tuil_core.experts.expert import Expert
from tuil_core.experts.objects import Function, Predictor
from tuil_core.experts.onnx import OnnxExpert, external_files
from tuil_core.experts.provenance import Provenance, choose_statistics
from tuil_core.experts.qlearning import load_qlearning
from tuil_core.experts.qtable import SUFFIXES, QTable
from tuil_core.experts.sb3 import Sb3Expert
from tuil_core.experts.trial import examine
from tuil_core.experts.vecnormalize import files_near, parts_in

_KINDS = f"Give {BUILT_IN_EXPERT}, a .zip, .onnx, .npy, .npz or .csv file, or file.py:name."


@dataclass(frozen=True)
class Reading:
    """The settings that say how to read an expert, where its own file leaves that open."""

    vecnormalize: str | None = None
    onnx_output: str | None = None
    onnx_rescale: bool | None = None

    def allow(self, *names: str) -> None:
        for name in (name for name, value in vars(self).items() if value is not None and name not in names):
            kinds = "a zip, an ONNX file or an object with predict" if name == "vecnormalize" else "an ONNX file"
            raise InputError(f"{flag(name)} applies only to an expert that is {kinds}.", "Leave it out.", name)


def load_expert(source: Any, simulator: Simulator, reading: Reading = Reading()) -> Generator[Progress, None, Expert]:
    if isinstance(source, str) and source in BUILT_IN_EXPERTS:
        reading.allow()
        return (yield from load_qlearning(simulator, source))
    yield Progress("Checking the expert", 0)
    examine(expert := _read(source, simulator, reading), simulator)
    return expert


def side_files(path: Path) -> list[Path]:
    """The files near an expert's own that loading it may read."""
    onnx = path.suffix.lower() == ".onnx"
    return [*(external_files(path) if onnx else ()), *(files_near(path) if path.suffix.lower() not in SUFFIXES else ())]


def _read(source: Any, simulator: Simulator, reading: Reading) -> Expert:
    if not isinstance(source, str):
        name = "array" if hasattr(source, "tolist") else str(to_plain(source)).strip("<>")
        return _from_object(name, source, simulator, reading, [])
    if source.startswith("<"):
        hint = "Pass it again as expert=... from Python, or train from file.py:name."
        raise InputError(f"The expert {source} was a Python object, which a run cannot store.", hint, "expert")
    if reference := split_reference(source):
        path, name = reference
        expert = _from_object(f"{path.name}:{name}", load_object(path, name, "expert"), simulator, reading, [path])
    else:
        expert = _from_file(path := Path(source), simulator, reading)
    with files.reading(path, "expert"):
        expert.digest = files.digest(path)
    return expert


def _from_file(path: Path, simulator: Simulator, reading: Reading) -> Expert:
    suffix = path.suffix.lower()
    if suffix not in (".zip", ".onnx", *SUFFIXES):
        raise InputError(f"{path} is not a kind of expert that tuil reads.", _KINDS, "expert")
    if not path.is_file():
        raise InputError(f"There is no file {path}.", "Check the path.", "expert")
    if suffix == ".onnx":
        return OnnxExpert(path, simulator, reading.vecnormalize, reading.onnx_output, reading.onnx_rescale)
    reading.allow(*["vecnormalize"] * (suffix == ".zip"))
    return Sb3Expert(path, simulator, reading.vecnormalize) if suffix == ".zip" else QTable.read(path, simulator)


def _from_object(name: str, policy: Any, simulator: Simulator, reading: Reading, places: list[Path]) -> Expert:
    if isinstance(policy, type):
        raise InputError(f"The expert {name} is a class.", "Give an instance of it.", "expert")
    if getattr(policy, "__name__", "") == "predict" and hasattr(policy, "__self__"):
        policy = policy.__self__
    reading.allow(*["vecnormalize"] * hasattr(policy, "predict"))
    if isinstance(policy, np.ndarray):
        return QTable(name, {"q": policy}, simulator)
    if hasattr(policy, "predict"):
        return Predictor(name, policy, simulator, _normaliser(name, policy, simulator, reading.vecnormalize, places))
    if callable(policy):
        return Function(name, policy, simulator)
    raise InputError(f"The expert {name} cannot be called, and has no predict method.", _KINDS, "expert")


def _normaliser(name: str, model: Any, simulator: Simulator, given: str | None, places: list[Path]) -> Any:
    """The VecNormalize that a Stable-Baselines3 model still has, or the statistics that it was trained with."""
    if not given and (attached := getattr(model, "get_vec_normalize_env", lambda: None)()):
        return attached.normalize_obs
    if not given and not hasattr(model, "_last_original_obs"):
        return None
    seen, original = (parts_in(getattr(model, key, None)) for key in ("_last_obs", "_last_original_obs"))
    origin = Provenance([*places, Path.cwd() / "model.zip"], seen, original, not hasattr(model, "replay_buffer"))
    return choose_statistics(Predictor(name, model, simulator, None), name, origin, given, simulator)
