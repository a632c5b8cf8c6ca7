"""Stable-Baselines3's VecNormalize statistics: where they are, and what they do to an observation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tuil_core.base import files
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.experts.pickles import read_records, to_array

_NAMES = ("vecnormalize.pkl", "vec_normalize.pkl")


@dataclass(frozen=True)
class Normaliser:
    mean: Array
    deviation: Array
    limit: float

    def __call__(self, inputs: Array) -> Array:
        return np.asarray(np.clip((inputs - self.mean) / self.deviation, -self.limit, self.limit), dtype=np.float32)

    @classmethod
    def read(cls, path: Path, width: int) -> Self | None:
        """None where the file normalises rewards only."""
        with files.reading(path, "VecNormalize file", "Give the file that VecNormalize.save wrote."):
            files.check_size(path, path.stat().st_size, files.MAX_TEXT_BYTES)
            state = read_records(path.read_bytes()).state
            if not state["norm_obs"]:
                return None
            if isinstance(state["obs_rms"], dict):
                hint = "Export the policy with its normalisation to ONNX, or give a callable as file.py:name."
                raise InputError(f"{path} normalises a Dict observation, which tuil cannot reproduce.", hint, "expert")
            mean, variance = (to_array(state["obs_rms"].state[name]).ravel() for name in ("mean", "var"))
            if len(mean) != width:
                message = f"{path} holds statistics for {len(mean)} numbers, and the expert takes {width}."
                raise InputError(message, "Give the file that was saved with this expert.", "vecnormalize")
            return cls(mean, np.sqrt(variance + to_array(state["epsilon"])), float(to_array(state["clip_obs"])))


def find_statistics(model: Path, env_name: str) -> Path | None:
    """The file beside a zip, or in the subfolder that the RL Zoo names after the environment."""
    folders = [model.with_suffix(""), model.parent, *sorted(model.parent.glob(f"{env_name.rpartition('-v')[0]}-v*"))]
    return next((folder / name for folder in folders for name in _NAMES if (folder / name).is_file()), None)
