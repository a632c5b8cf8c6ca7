import contextlib
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import AGENTS, simulator_of
from hypothesis import given
from hypothesis import strategies as st

import tuil_core
from tuil_core import InputError
from tuil_core.base.progress import drain
from tuil_core.demos.load import load_recordings
from tuil_core.demos.request import Request
from tuil_core.experts.load import load_expert

CLEAN = "speed,gap,action\n1.5,10,go\n2.25,-3.5,stop\n0.125,8,go\n"
SAVED = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "title and blank rows": "Trial 4, morning,\n,,\n" + CLEAN.replace("go\n", "go\n,,\n\n"),
    "spaces and case": CLEAN.replace(",", " , ").replace("action", "Action").replace("8 , go", "8 , GO"),
    "other spellings of a word": CLEAN.replace("8,go", "8,\uff47\uff4f."),
    "row numbers": "".join(f"{number or ''},{line}\n" for number, line in enumerate(CLEAN.splitlines())),
    "quoted decimal commas": 'speed,gap,action\n"1,5",10,go\n"2,25","-3,5",stop\n"0,125",8,go\n',
}


def read(path, env=None):
    return load_recordings(str(path), Request(env and simulator_of(env).schema))


def read_text(text):
    Path("table.csv").write_bytes(text.encode())
    return read("table.csv")


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_spreadsheets_file_reads_as_the_clean_one(text):
    found = read_text(text)
    assert (found.schema.names, found.schema.actions.names) == (("speed", "gap"), ("go", "stop"))
    assert found.data.observations.tolist() == [[1.5, 10], [2.25, -3.5], [0.125, 8]]
    assert found.data.labels.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("2.25", ""), "line 3: the column speed is empty"),
        (CLEAN.replace("2.25", "n/a"), "line 3: the column speed holds 'n/a'"),
        (CLEAN.replace("2.25", "2,25"), "line 3: there are 4 cells"),
        (CLEAN.replace("action", "acton"), "Did you mean acton"),
        (CLEAN.replace("gap", "speed"), "two columns called 'speed'"),
        ("id,a,action\n1,5,0\n2,6,1\nTotal,11,1\n", "line 4: the row 'Total' sums up"),
        ("a;action\n1.234;go\n5;stop\n", "line 2: '1.234' could have"),
    ],
)
def test_a_doubtful_table_names_the_cause(text, words):
    with pytest.raises(InputError, match=words):
        read_text(text)


@given(st.text(',;\t\n"1.-e ab\0', max_size=30))
def test_any_table_is_read_or_refused(text):
    with contextlib.suppress(InputError):
        assert np.isfinite(read_text("a,b,action\n1,2,x\n" + text).data.observations).all()


def test_any_labelled_table_gives_a_tree_with_held_out_accuracy():
    rows = np.random.default_rng(0).normal(size=(500, 2))
    labels = np.where(rows[:, 0] > 0, "sick", "well")
    labels[::5] = np.random.default_rng(1).choice(["sick", "well"], 100)
    Path("ward.csv").write_text(
        "a,b,outcome\n" + "".join(f"{a},{b},{c}\n" for (a, b), c in zip(rows, labels, strict=True))
    )
    run = tuil_core.train(demos="ward.csv", action_column="outcome", max_nodes=999)
    assert (run.tree.act(run.sample.observations) == run.sample.labels).all()
    assert 0.7 < run.result.fidelity < 0.95
    assert len(tuil_core.Debugger(run).episode) == 100


@pytest.mark.parametrize(
    ("env", "expert"),
    [("CartPole-v1", f"{AGENTS}:balance"), ("Pendulum-v1", f"{AGENTS}:swing"), ("Taxi-v4", lambda state: state % 6)],
)
def test_what_record_writes_reads_back_exactly(env, expert):
    tuil_core.record("demo.tsv", 3, env=env, expert=expert, max_steps=20)
    found = read("demo.tsv", env)
    again = drain(load_expert(expert, simulator_of(env)))
    assert found.episodes.tolist() == [0] * 20 + [1] * 20 + [2] * 20
    assert (again.act(found.data.observations) == found.data.labels).all()


def test_imitations_episodes_are_aligned_one_by_one():
    states = np.arange(7, dtype=np.float32)[:, None].repeat(4, axis=1)
    np.savez("d.npz", obs=states, acts=[0, 1, 1, 0, 0], indices=[2], infos=np.array([{}], dtype=object))
    assert read("d.npz", "CartPole-v1").data.observations[:, 0].tolist() == [0, 1, 3, 4, 5]


def test_minari(monkeypatch, tmp_path):
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    episodes = np.random.default_rng(0).normal(size=(3, 6, 4)).astype(np.float32)
    ends = {"rewards": [1] * 5, "terminations": [False] * 4 + [True], "truncations": [False] * 5}
    buffers = [EpisodeBuffer(observations=rows, actions=(rows[:-1, 2] > 0).astype(int), **ends) for rows in episodes]
    seen = episodes[:, :-1].reshape(-1, 4)
    with warnings.catch_warnings(action="ignore"):
        minari.create_dataset_from_buffers("pole/lean-v0", buffers, env=gym.make("CartPole-v1"))
    for source in ("pole/lean-v0", tmp_path / "minari/pole/lean-v0"):
        data = read(source, "CartPole-v1").data
        assert (data.observations == seen).all()
        assert (data.labels == (data.observations[:, 2] > 0)).all()
