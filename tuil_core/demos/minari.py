"""Minari datasets, which state their spaces and store whole episodes."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.base import files
from tuil_core.base.errors import InputError, import_extra
from tuil_core.base.schema import Schema
from tuil_core.demos.arrays import of_episodes
from tuil_core.demos.column import Column
from tuil_core.envs.spaces import schema_of


def read_minari(path: Path) -> tuple[list[Column], Schema]:
    """A dataset's folder, or the id of one that is already on this machine."""
    folder = path.parent if path.is_file() else path
    minari = import_extra("minari", "minari", f"Reading {path} as a Minari dataset")
    if not folder.exists():
        folder = Path(minari.storage.get_dataset_path(str(path)))
    folder = folder / "data" if (folder / "data").is_dir() else folder
    if not (folder / "metadata.json").is_file():
        raise InputError(f"{path} is neither a file of recordings nor a Minari dataset.", "Check the path.", "demos")
    if not {"observation_space", "action_space"} <= set(json.loads(files.read_text(folder / "metadata.json"))):
        # Minari would build the environment that the file names in order to learn them.
        raise InputError(f"{path} does not state its spaces.", "Save it again with a current Minari.", "demos")
    try:
        storage = minari.dataset.minari_storage.MinariStorage.read(folder)
    except ImportError as error:
        raise InputError(f"Minari cannot open {path}: {error}", field="demos") from error
    schema = schema_of(storage.observation_space, storage.action_space)
    observations, actions, rewards = [], [], []
    for episode in storage.get_episodes(range(storage.total_episodes)):
        actions.append(np.asarray(episode["actions"]))
        rewards.append(np.asarray(episode["rewards"]))
        observations.append(schema.encode(_rows(episode["observations"]))[: len(actions[-1])])
    features = zip(schema.names, np.concatenate(observations).T, strict=True)
    arrays = [*features, ("actions", np.concatenate(actions)), ("rewards", np.concatenate(rewards))]
    return of_episodes(str(path), arrays, np.array(list(map(len, actions)))), schema


def _rows(columns: Any) -> Any:
    """Minari stores a Tuple or Dict observation as a column for each part."""
    if isinstance(columns, Mapping):
        return [dict(zip(columns, row, strict=True)) for row in _rows(tuple(columns.values()))]
    return list(zip(*map(_rows, columns), strict=True)) if isinstance(columns, tuple) else columns
