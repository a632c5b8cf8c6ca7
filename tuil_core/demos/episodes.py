"""Recordings that store whole episodes, each with one more observation than actions: imitation's and Minari's."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.base import files
from tuil_core.base.errors import InputError, import_extra
from tuil_core.base.schema import Schema
from tuil_core.demos.recordings import Recordings, actions_seen
from tuil_core.envs.spaces import schema_of


def read_imitation(path: Path, schema: Schema | None) -> Recordings:
    """`indices` gives where each later episode's actions start. The pickled `infos` stay unread."""
    arrays = files.read_arrays(path, ("obs", "acts", "indices"))
    if missing := [name for name in ("obs", "acts", "indices") if name not in arrays]:
        raise InputError(f"{path} has no array {missing[0]}.", "Give an npz that imitation saved, or a CSV.", "demos")
    observations, actions = arrays["obs"], arrays["acts"]
    lengths = np.diff([0, *arrays["indices"].tolist(), len(actions)])
    if len(observations) != len(actions) + len(lengths) or lengths.min() < 0:
        counts = f"{len(observations):,} observations for {len(actions):,} actions in {len(lengths):,} episodes"
        raise InputError(f"{path} has {counts}.", "Each episode needs one more observation than actions.", "demos")
    episodes = np.repeat(np.arange(len(lengths)), lengths)
    observations = observations[np.arange(len(actions)) + episodes]
    if schema is None:
        names = [f"obs_{index}" for index in range(int(np.prod(observations.shape[1:])))]
        schema = Schema.of_vector(names, actions_seen(actions))
    elif observations.ndim == 1 and not schema.is_vector:
        observations = schema.encode(observations)
    return Recordings.of(path, schema, observations, actions, episodes)


def read_minari(path: Path, schema: Schema | None) -> Recordings:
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
    own = schema_of(storage.observation_space, storage.action_space)
    packed = schema is not None and schema.features[0].size and len(own.features) == 1
    reader = schema if schema and packed else own
    observations, actions = [], []
    for episode in storage.get_episodes(range(storage.total_episodes)):
        actions.append(np.asarray(episode["actions"]))
        observations.append(reader.encode(_rows(episode["observations"]))[: len(actions[-1])])
    episodes = np.repeat(np.arange(len(actions)), [len(part) for part in actions])
    return Recordings.of(path, schema or own, np.concatenate(observations), np.concatenate(actions), episodes)


def _rows(columns: Any) -> Any:
    """Minari stores a Tuple or Dict observation as a column for each part."""
    if isinstance(columns, Mapping):
        return [dict(zip(columns, row, strict=True)) for row in _rows(tuple(columns.values()))]
    return list(zip(*map(_rows, columns), strict=True)) if isinstance(columns, tuple) else columns
