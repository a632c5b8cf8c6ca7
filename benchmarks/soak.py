"""Two processes train on one store and one cache, and are killed: at a random moment, or in the middle of a write.

After each kill the store and the cache must open, and hold every round that was reported as finished.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from common import header, row

import tuil_core
from tuil_core.base import files
from tuil_core.runs import scan_runs

TRAIN = """
import itertools, sklearn.tree, tuil_core.workflows.train
from tuil_core.runs.events import RoundFinished, Started
print(flush=True)
for algo in itertools.cycle(["dagger", "aggrevate", "gail", "bc"]):
    given = {"env": "FrozenLake-v1", "max_steps": 20, "algo": algo, "samples": 50, "iterations": 4}
    for event in tuil_core.train_events(tuil_core.Settings.parse(given)):
        if isinstance(event, Started):
            name = event.path.name
        elif isinstance(event, RoundFinished):
            print(name, event.round.number, flush=True)
"""
DRAFTS = {"at random": None, "while saving a run": "runs/**/.*.tmp", "while caching the expert": "cache/*/*"}


def kill_two(home, draft, rng):
    """The rounds that each run reported before its death."""
    command = [sys.executable, "-c", TRAIN]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    try:
        for process in processes:
            process.stdout.readline()
        time.sleep(rng.uniform(0, 0.5))
        while draft and not any(home.glob(draft)) and all(process.poll() is None for process in processes):
            pass
        assert [process.poll() for process in processes] == [None, None]
    finally:
        for process in processes:
            process.kill()
    return dict(line.split() for process in processes for line in process.communicate()[0].splitlines())


def check(home, reported):
    runs, broken = scan_runs()
    kept = {run.name: len(run.rounds) for run in runs}
    assert not broken, broken
    assert all(kept[name] >= int(rounds) for name, rounds in reported.items())
    for run in runs:
        assert run.status in ("finished", "interrupted")
        assert run.has_tree or run.name not in reported
        if run.has_tree:
            assert tuil_core.Debugger(run).explanation.sentence
    for cached in home.glob("cache/*/*.npz"):
        assert files.read_arrays(cached)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--times", type=int, default=40, help="for each kind of moment")
options, rng = parser.parse_args(), random.Random(0)

header("Killed", "Processes", "Writes cut short", "Rounds reported, and kept")
with tempfile.TemporaryDirectory() as folder:
    home, os.environ["TUIL_HOME"] = Path(folder), folder
    for moment, draft in DRAFTS.items():
        totals = Counter()
        for _ in range(options.times):
            for part in ("runs", "cache") if "caching" in moment else ("runs",):
                shutil.rmtree(home / part, ignore_errors=True)
            if not draft and not (home / "cache").exists():
                tuil_core.train(env="FrozenLake-v1", max_steps=20, algo="bc").delete()
            reported = kill_two(home, draft, rng)
            totals.update(cut=len(list(home.rglob(".*.tmp"))), rounds=sum(map(int, reported.values())))
            check(home, reported)
        row(moment, 2 * options.times, totals["cut"], totals["rounds"])
