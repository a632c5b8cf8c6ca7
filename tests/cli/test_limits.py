"""Oversized input, and death in the middle of a write, each in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import tuil_core
from tuil_core.runs import scan_runs

CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
from tuil.cli.main import run
for line in sys.argv[1:]:
    print(run(line.split()))
"""
DYING = """
import itertools, os, sys, tuil_core
writes = itertools.count()
def fsync(descriptor):
    if next(writes) == int(sys.argv[1]):
        os.ftruncate(descriptor, 20)
        os._exit(9)
os.fsync = fsync
tuil_core.train(env="FrozenLake-v1", max_steps=20, algo="dagger", samples=50)
"""


def sparse(name, size):
    with open(name, "wb") as file:
        file.truncate(size)


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_oversized_input_is_refused_under_a_memory_cap(pole_run):
    sparse("huge.csv", 3 * 2**30)
    sparse("huge.toml", 3 * 2**30)
    Path("wide.csv").write_text("action," + ",".join(f"c{n}" for n in range(9_000)) + "\n")
    Path("deep.toml").write_text("env_args = " + "[" * 100_000)
    with zipfile.ZipFile("bomb.npz", "w") as archive:
        archive.writestr("obs.npy", b"")
        archive.filelist[0].file_size = 3 * 2**30
    head = json.loads((pole_run.path / "run.json").read_text())
    test, leaf = head["tree"][0], head["tree"][-1]
    for name, tree in (("deep", [test, leaf] * 1_500 + [leaf]), ("many", [leaf] * 200_000)):
        (shutil.copytree(pole_run.path, Path(name)) / "run.json").write_text(json.dumps(head | {"tree": tree}))
    cases = {
        "train --demos huge.csv": "limit is 1,024 MB",
        "train --config huge.toml": "limit is 64 MB",
        "train --demos wide.csv": "9,001 columns",
        "train --config deep.toml": "not a readable TOML",
        "train --demos bomb.npz": "limit is 2,048 MB",
        "show deep": "limit is 1,000",
        "show many": "limit is 100,001",
        "train --env CliffWalking-v1 --samples 5000000 --iterations 100": "limit is 500,000,000",
    }
    done = subprocess.run([sys.executable, "-c", CAPPED, *cases], capture_output=True, text=True)
    assert done.stdout.split() == ["2"] * len(cases)
    assert [words for words in cases.values() if words not in done.stderr] == []


def test_dying_in_the_middle_of_a_write_loses_nothing_finished(home):
    for write in (0, 4, 5):  # the cached expert; then, once that is cached, a result and a round
        assert subprocess.run([sys.executable, "-c", DYING, str(write)]).returncode == 9
        assert scan_runs()[1] == {}
    assert [len(run.rounds) for run in tuil_core.list_runs()] == [2, 1]
    assert sum(name.endswith(".npz") for name in os.listdir(home / "cache/experts")) == 1
