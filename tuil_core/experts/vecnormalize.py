"""Stable-Baselines3's VecNormalize files: where they may lie, and what they do to an observation."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium import Space, spaces

from tuil_core.base import files
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.experts.pickles import read_records, to_array

Parts = dict[str | None, Any]  # a Dict's parts by key, or a whole observation under None
_CHECKPOINT = re.compile(r"(.+)_(\d+_steps)")
_MOST_FILES = 50


def parts_in(observation: Any, read: Callable[[Any], Any] = np.asarray) -> Parts:
    parts = observation if isinstance(observation, dict) else {None: observation}
    return {key: read(part) for key, part in parts.items() if part is not None}


@dataclass(frozen=True)
class Statistics:
    """`moments` has a mean and a deviation for each part that is normalised. `last` is the latest raw observation."""

    path: Path
    moments: dict[str | None, tuple[Array, Array]]
    limit: float
    last: Parts

    @classmethod
    def read(cls, path: Path) -> Self:
        with files.reading(path, "VecNormalize file", "Give the file that VecNormalize.save wrote."):
            files.check_size(path, path.stat().st_size, files.MAX_TEXT_BYTES)
            state = read_records(path.read_bytes()).state

            def moments(running: Any) -> tuple[Array, Array]:
                mean, variance = (to_array(running.state[name]) for name in ("mean", "var"))
                return mean, np.sqrt(variance + to_array(state["epsilon"]))

            normalised = parts_in(state["obs_rms"], moments) if state["norm_obs"] else {}
            return cls(path, normalised, float(to_array(state["clip_obs"])), parts_in(state.get("old_obs"), to_array))

    def part(self, key: str | None, values: Any) -> Any:
        if key not in self.moments:
            return values
        mean, deviation = self.moments[key]
        return np.clip((values - mean) / deviation, -self.limit, self.limit).astype(np.float32)

    def __call__(self, observation: Any) -> Any:
        """One raw observation, or a batch, as the agent saw it."""
        if isinstance(observation, dict):
            return {key: self.part(key, values) for key, values in observation.items()}
        return self.part(None, observation)

    def fits(self, space: Space[Any]) -> bool:
        sizes = parts_in(space.spaces if isinstance(space, spaces.Dict) else space, lambda part: np.prod(part.shape))
        return all(sizes.get(key) == mean.size for key, (mean, _) in self.moments.items())

    def turns(self, raw: Parts, seen: Parts, tolerance: float) -> bool:
        """Whether it makes the one observation into the other."""
        with suppress(ValueError, KeyError):
            return bool(seen) and all(
                raw[key].shape == part.shape and np.allclose(self.part(key, raw[key]), part, 0, tolerance)
                for key, part in seen.items()
            )
        return False


def checkpoint_name(model: Path) -> str:
    """What `CheckpointCallback` calls the statistics that it saves with a model."""
    named = _CHECKPOINT.fullmatch(model.stem)
    return f"{named[1]}_vecnormalize_{named[2]}.pkl" if named else ""


def files_near(model: Path) -> list[Path]:
    """Likely files beside a model, in a folder of its name, or in the RL Zoo's. A checkpoint has only its own."""
    folders = [model.with_suffix(""), model.parent, *sorted(model.parent.glob("*-v[0-9]*/"))]
    found = (path for folder in dict.fromkeys(folders) for path in sorted(folder.glob("*.pkl")))
    likely = [path for path in found if re.search(r"norm|stat|env", path.name.lower())]
    own = [path for path in likely if path.name == checkpoint_name(model)]
    return own or sorted(likely, key=lambda path: bool(_CHECKPOINT.fullmatch(path.stem)))[:_MOST_FILES]


def statistics_near(*models: Path) -> Iterator[Statistics]:
    for path in dict.fromkeys(path for model in models for path in files_near(model)):
        with suppress(InputError):  # some other pickle
            yield Statistics.read(path)
