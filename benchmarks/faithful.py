"""What the default reaches with no flag but the environment and the expert: the median of five seeds."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median

from common import header, row, scratch_home, timed

import tuil_core

ROWS = [
    ("CartPole-v1", ""),
    ("CartPole-v1", "ppo-CartPole-v1"),
    ("CartPole-v1", "dqn-CartPole-v1"),
    ("MountainCar-v0", "dqn-MountainCar-v0"),
    ("Acrobot-v1", "dqn-Acrobot-v1"),
    ("LunarLander-v3", "ppo-LunarLander-v2"),
]


def measure(env, expert, seed):
    """The whole command is timed. The return is that of episodes from the seed 2**30."""
    command = [sys.executable, "-m", "tuil", "train", "--env", env, "--expert", expert, "--seed", str(seed), "--json"]
    seconds, done = timed(subprocess.run, command, capture_output=True, check=True)
    run = json.loads(done.stdout)
    earned = tuil_core.evaluate(run["run"], options.episodes, 2**30).mean
    return run["expert_return"], earned, min(run["fidelity"], run["own_fidelity"]), run["nodes"], run["terms"], seconds


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--experts", type=Path, help="a folder with NAME/model.zip; without it, those rows are left out")
parser.add_argument("--only", nargs="+", default=[""], help="the rows whose environment holds one of these")
parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
parser.add_argument("--episodes", type=int, default=2_000)
options = parser.parse_args()

with scratch_home():
    header("Environment", "Expert", "Its return", "Return", "Agreement", "Nodes", "Terms", "Seconds")
    for env, name in ROWS:
        if (name and not options.experts) or not any(word in env for word in options.only):
            continue
        expert = str(options.experts / name / "model.zip") if name else "qlearning"
        if not name:
            tuil_core.check(env=env, expert=expert)  # so that the expert is cached
        runs = [measure(env, expert, seed) for seed in options.seeds]
        print(*runs, sep="\n", file=sys.stderr)
        theirs, ours, agreement, nodes, terms, seconds = map(median, zip(*runs, strict=True))
        figures = f"{theirs:.1f}", f"{ours:.1f}", f"{agreement:.1%}", nodes, terms, f"{seconds:.1f}"
        row(env, name[:3].upper() or "built-in", *figures)
