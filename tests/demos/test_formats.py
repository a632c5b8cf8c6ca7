"""One log gives the same rows from every format."""

import json
import warnings
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from logbook import POLE, assert_pole, pole, read, spread

from tuil_core import InputError, train
from tuil_core.base.options import InMemory
from tuil_core.demos.load import load_recordings
from tuil_core.demos.request import Request
from tuil_core.envs.spaces import schema_of

LOG = SimpleNamespace(**pole())
FRAME = pd.DataFrame({"episode": LOG.episode, **spread(LOG.obs), "action": LOG.action, "reward": LOG.reward})
WITH_LAST = np.insert(LOG.obs, np.flatnonzero(LOG.done) + 1, LOG.next_obs[LOG.done], axis=0)

PRINTED = {
    "numpy": str,
    "repr": repr,
    "wrapped": lambda row: np.array2string(row.reshape(2, 2)),
    "json": lambda row: json.dumps(row.tolist()),
    "scalars": lambda row: str(tuple(row)),
    "torch": lambda row: f"tensor({row.tolist()}, device='cuda:0')",
    "bare": lambda row: " ".join(f"{value:.9f}" for value in row),
}


@pytest.mark.parametrize("show", PRINTED.values(), ids=PRINTED)
def test_arrays_in_cells(show):
    table = {"state": map(show, LOG.obs), "action": [f"tensor({action})" for action in LOG.action]}
    assert_pole(read(table | {"next_state": map(show, LOG.next_obs)}), 1e-7)


@pytest.mark.parametrize(("cell", "words"), [("[1. 2. 3.]", "line 7"), (str(np.ones(2_000)), "NumPy shortened it")])
def test_a_broken_array_is_refused(cell, words):
    cells = [cell if index == 5 else str(row) for index, row in enumerate(LOG.obs)]
    with pytest.raises(InputError) as caught:
        read({"obs": cells, "action": LOG.action})
    assert words in caught.value.message + caught.value.hint


@pytest.mark.parametrize("between_names", [",", ", ", " ", "\t"])
@pytest.mark.parametrize("between_numbers", [",", " ", "\t"])
def test_savetxt(between_names, between_numbers):
    header, rows = between_names.join(["action", *POLE]), np.column_stack([LOG.action, LOG.obs])
    with open("log.txt", "w") as file:
        for part in np.split(rows, 2):
            np.savetxt(file, part, delimiter=between_numbers, header=header, footer="so far")
    assert_pole(read("log.txt", "CartPole-v1"))


ARRAYS = {
    "d4rl": {"observations": LOG.obs, "actions": LOG.action, "next_observations": LOG.next_obs, "timeouts": LOG.done},
    "starts": {"obs": LOG.obs, "actions": LOG.action[:, None], "episode_starts": LOG.step == 0},
    "last observations": {"states": WITH_LAST, "actions": LOG.action, "terminals": LOG.done},
    "by episode": {"obs": WITH_LAST.reshape(6, 41, 4), "acts": LOG.action.reshape(6, 40)},
    "by step": {"obs": LOG.obs.reshape(6, 40, 4).swapaxes(0, 1), "acts": LOG.action.reshape(6, 40).T},
    "named": {"obs": LOG.obs[:, ::-1], "feature_names": POLE[::-1], "actions": LOG.action, "dones": LOG.done},
}


@pytest.mark.parametrize("arrays", ARRAYS.values(), ids=ARRAYS)
def test_npz(arrays):
    np.savez("log.npz", **arrays)
    assert_pole(found := read("log.npz", "CartPole-v1"))
    assert found.episodes.tolist() == LOG.episode.tolist()


def test_arrays_that_do_not_line_up_are_refused():
    np.savez("log.npz", observations=WITH_LAST, actions=LOG.action)
    with pytest.raises(InputError, match="246 rows of obs for 240 actions"):
        read("log.npz")


def test_a_folder_from_imitation():
    """Hugging Face's layout: Arrow streams with a row for each episode, and a list of them."""
    parts = {"obs": WITH_LAST.reshape(6, 41, 4), "acts": LOG.action.reshape(6, 40), "rews": LOG.reward.reshape(6, 40)}
    table = pa.table({name: rows.tolist() for name, rows in parts.items()} | {"infos": [["{}"] * 40] * 6})
    Path("rollouts").mkdir()
    for name, shard in (("b.arrow", table[:2]), ("a.arrow", table[2:])):
        with pa.ipc.new_stream(f"rollouts/{name}", table.schema) as stream:
            stream.write(shard)
    Path("rollouts/state.json").write_text('{"_data_files": [{"filename": "b.arrow"}, {"filename": "a.arrow"}]}')
    assert_pole(found := read("rollouts"))
    assert (found.episodes.tolist(), found.schema.actions.names) == (LOG.episode.tolist(), ("action_0", "action_1"))


def test_parquet():
    FRAME.to_parquet("log.parquet")
    FRAME.to_parquet("parts", partition_cols=["episode"])
    pl.DataFrame({"obs": LOG.obs, "action": LOG.action}).write_parquet("cells.parquet")
    for path in ("log.parquet", "parts", "cells.parquet"):
        assert_pole(read(path))


OBJECTS = {
    "pandas": FRAME,
    "nullable and indexed": FRAME.convert_dtypes().set_index("episode").astype({"action": "category"}),
    "polars": pl.from_pandas(FRAME),
    "lazy, with arrays": pl.LazyFrame({"obs": LOG.obs, "action": LOG.action}),
    "pair": (LOG.obs, LOG.action),
    "triple": (FRAME[POLE], FRAME.action, LOG.reward),
    "dict": pole(),
    "records": FRAME.to_dict("records"),
}


@pytest.mark.parametrize("source", OBJECTS.values(), ids=OBJECTS)
def test_python_objects(source):
    assert_pole(load_recordings(InMemory(source), Request()))
    assert train(demos=source, max_nodes=1).schema.actions.values == (0, 1)


def test_minari_dict_observations_are_matched_by_key(monkeypatch, tmp_path):
    import minari
    from minari.data_collector import EpisodeBuffer

    def space(*keys):
        return gym.spaces.Dict([(key, gym.spaces.Box(-9, 9, (2,))) for key in keys])

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    rows, actions = WITH_LAST[:41], gym.spaces.Discrete(2)
    ends = {"rewards": [1] * 40, "terminations": [False] * 40, "truncations": list(LOG.done[:40])}
    episode = EpisodeBuffer(observations={"cart": rows[:, :2], "pole": rows[:, 2:]}, actions=LOG.action[:40], **ends)
    with warnings.catch_warnings(action="ignore"):
        spaces = {"observation_space": space("cart", "pole"), "action_space": actions}
        minari.create_dataset_from_buffers("pole/keys-v0", [episode], **spaces)
    swapped = schema_of(space("pole", "cart"), actions)
    for schema in (swapped, swapped.renamed(["cart_0", "cart_1", "c", "d"])):
        assert (load_recordings("pole/keys-v0", Request(schema)).data.observations == rows[:40, [2, 3, 0, 1]]).all()
    with pytest.raises(InputError, match="the keys must give goal_0"):
        load_recordings("pole/keys-v0", Request(schema_of(space("goal", "pole"), actions)))
