import contextlib
import errno
import json
import os
import shutil
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import AGENTS, FIXTURES, POLE, TUIL
from hypothesis import given
from hypothesis import strategies as st

import tuil_core
from tuil_core import Debugger, InputError, Settings, WorkError, list_runs, load_run
from tuil_core.base import files
from tuil_core.base.settings import OPTIONS
from tuil_core.runs import scan_runs

values = st.sampled_from([None, -1, 0, 2, 1e400, "", "x", [], {}, [[]], True, 1.5, 10**30])


def use_fully(run):
    debugger = Debugger(run)
    assert debugger.explanation.to_json()["why"]
    return run.summary(), run.rounds, run.frontier, tuil_core.export_tree(run)


def test_a_run_of_format_1_opens_whole():
    run = load_run(FIXTURES / "format-1")
    summary, rounds, frontier, _ = use_fully(run)
    assert (summary["mean_return"], summary["nodes"], len(rounds), len(frontier)) == (-13, 5, run.round_count, 2)
    assert run.tree.predict([36, 24, 35]).tolist() == [0, 1, 2]
    assert tuil_core.evaluate(run, 2).mean == -13


def test_a_run_holds_only_json_and_plain_arrays(pole_run):
    for file in (file for file in pole_run.path.rglob("*") if file.is_file()):
        content = dict(np.load(file, allow_pickle=False)) if file.suffix == ".npz" else json.loads(file.read_text())
        assert content


def test_one_bad_run_hides_no_other(pole_run, home):
    for name in ("good", "cut", "newer"):
        shutil.copytree(pole_run.path, home / "runs" / name)
    head = (pole_run.path / "run.json").read_text()
    (home / "runs/cut/run.json").write_text(head[:200])
    (home / "runs/newer/run.json").write_text(head.replace('"format": 1', '"format": 2'))
    runs, broken = scan_runs()
    assert [run.name for run in runs] == ["good"]
    assert "newer tuil" in str(broken[(home / "runs/newer").resolve()])
    assert "not a readable" in str(broken[(home / "runs/cut").resolve()])


@given(st.data(), values)
def test_a_run_edited_by_hand_opens_or_is_refused(pole_run, data, value):
    shutil.copytree(pole_run.path, "copy", dirs_exist_ok=True)
    part = head = json.loads(Path("copy/run.json").read_text())
    while True:
        key = data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
        if not (isinstance(part[key], dict | list) and part[key] and data.draw(st.integers(0, 4))):
            break
        part = part[key]
    part[key] = value
    Path("copy/run.json").write_text(json.dumps(head))
    with contextlib.suppress(InputError):
        use_fully(load_run("copy"))


@pytest.mark.parametrize("name", ["sample.npz", "episodes.npz", "rounds/00002.json"])
def test_a_file_that_was_cut_short_is_named(pole_run, name):
    file = shutil.copytree(pole_run.path, Path("copy")) / name
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(InputError, match=file.name):
        use_fully(load_run("copy"))


@given(st.sampled_from(list(OPTIONS)), values | st.text(max_size=8))
def test_any_setting_is_read_or_refused(name, value):
    with contextlib.suppress(InputError):
        settings = Settings.parse({"env": "CartPole-v1", name: value})
        assert Settings.parse(settings.to_json()) == settings


def test_a_config_file_names_files_beside_it():
    Path("project").mkdir()
    shutil.copy(AGENTS, "project")
    Path("project/run.toml").write_text(
        'env = "CartPole-v1"\nexpert = "agents.py:balance"\nmax-nodes = 3\nseed = 4', "utf-8-sig"
    )
    settings = Settings.parse({"seed": "5"}, "project/run.toml")
    assert (settings.expert, settings.max_nodes, settings.seed) == (
        f"{Path('project/agents.py').absolute()}:balance",
        3,
        5,
    )


def test_someone_elses_run_executes_nothing_without_trust(monkeypatch):
    Path("world.py").write_text(
        "import gymnasium\nopen('ran', 'w').close()\ndef make(): return gymnasium.make('CartPole-v1')"
    )
    run = tuil_core.train(**POLE | {"env": "world.py:make"}, algo="bc")
    assert tuil_core.evaluate(run.name, 2).episodes == 2
    shutil.copytree(run.path, "received")
    Path("ran").unlink()
    Path("world.py").write_text(Path("world.py").read_text() + "\n# changed")
    use_fully(load_run("received"))
    attempts = (
        lambda: tuil_core.evaluate("received"),
        lambda: Debugger("received").load_seed(1),
        lambda: tuil_core.verify("received", min_return=0),
    )
    for attempt in attempts:
        with pytest.raises(InputError, match="--trust"):
            attempt()
    assert not Path("ran").exists()
    assert tuil_core.evaluate("received", 2, trust=True).episodes == 2


def test_saving_an_edit_does_not_launder_trust(pole_run):
    debugger = Debugger(pole_run.path)
    debugger.prune(0)
    assert not load_run(debugger.save().name).trusted


def test_out_leaves_a_used_folder_alone():
    Path("mine").mkdir()
    Path("mine/thesis.txt").write_text("years")
    with pytest.raises(InputError, match="already holds"):
        tuil_core.train(**POLE, out="mine")
    assert os.listdir("mine") == ["thesis.txt"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
@pytest.mark.parametrize("mode", [0o600, 0o755])
def test_a_file_that_is_replaced_keeps_its_mode(pole_run, tuil, mode):
    (path := Path("policy.py")).touch()
    path.chmod(mode)
    assert tuil("export", pole_run.path, "-o", path, "--force")[0] == 0
    assert "def act" in path.read_text() and path.stat().st_mode & 0o777 == mode


def test_rename_and_delete_touch_only_their_own():
    first, second = (tuil_core.train(**POLE, algo="bc") for _ in range(2))
    for name in (second.name, "../up", "latest"):
        with pytest.raises(InputError):
            first.rename(name)
    assert load_run(first.rename("kept").name).trusted
    (second.path / "notes.txt").write_text("mine")
    second.delete()
    assert ([run.name for run in list_runs()], os.listdir(second.path)) == (["kept"], ["notes.txt"])


@pytest.mark.parametrize("writes", [0, 4, 7])
def test_a_full_disk_keeps_what_was_saved(monkeypatch, writes):
    left = iter(range(writes))

    def fsync(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(WorkError, match="No space left"):
        tuil_core.train(**POLE | {"iterations": 9}, algo="dagger")
    runs, broken = scan_runs()
    assert (broken, [len(run.tree) > 0 for run in runs]) == ({}, [True] * (writes > 4))


def test_a_reader_does_not_stop_a_write():
    files.write_bytes(path := Path("head"), b"old")
    reader = path.open("rb")
    threading.Timer(0.1, reader.close).start()
    files.write_bytes(path, b"new")
    assert path.read_bytes() == b"new"


def test_workers_end_with_a_killed_parent():
    Path("spy.py").write_text("import os\ndef act(seen):\n    open(f'{os.getpid()}.pid', 'w').close()\n    return 0")
    command = [*TUIL, "train", "--env", "Blackjack-v1", "--expert", "spy.py:act", "--jobs", "2", "--iterations", "999"]
    parent = subprocess.Popen([*command, "--max-nodes", "9"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while len(list(Path().glob("*.pid"))) < 2 and parent.poll() is None:
        time.sleep(0.05)
    assert parent.poll() is None
    parent.kill()
    assert b"Traceback" not in parent.communicate(timeout=60)[1]  # the pipe ends only once every worker has


def test_a_home_that_cannot_be_written_still_allows_out(monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("TUIL_HOME", "file/home")
    settings = {"env": "FrozenLake-v1", "algo": "bc", "samples": 50}
    with pytest.raises(WorkError, match="Cannot write"):
        tuil_core.train(**settings)
    assert tuil_core.train(**settings, out="here").status == "finished"


def test_runs_at_once_survive_being_killed(home):
    command = [*TUIL, "train", "--env", "FrozenLake-v1", "--algo", "dagger", "--samples", "50", "--iterations", "9999"]
    processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(3)]
    try:
        deadline = time.monotonic() + 120
        while sum(run.round_count > 1 for run in list_runs()) < 3 and time.monotonic() < deadline:
            time.sleep(0.05)
        finished = {run.name: run.round_count for run in list_runs() if run.status == "running"}
        for process, pause in zip(processes, np.random.default_rng(0).uniform(0, 0.2, 3), strict=True):
            time.sleep(pause)
            process.kill()
    finally:
        for process in processes:
            process.kill()
            process.wait()
    runs, broken = scan_runs()
    assert (len(finished), broken, {run.status for run in runs}) == (3, {}, {"interrupted"})
    assert all(len(use_fully(run)[1]) >= finished[run.name] for run in runs)
