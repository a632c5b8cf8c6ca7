"""Each algorithm beside the plain loop on the same work: the same expert, rounds, states and validation episodes.

tuil's time is the median of three whole runs, which also score the expert, test the tree and save the run.
"""

import argparse
from pathlib import Path
from statistics import median

import plain
from common import header, row, scratch_home, timed

import tuil_core
from tuil_core.base.progress import drain
from tuil_core.envs.load import load_simulator
from tuil_core.experts.load import load_expert
from tuil_core.workflows.configure import PAPER

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--experts", type=Path, help="a folder with dqn-ENV/model.zip; without it, the built-in expert")
parser.add_argument("--envs", nargs="+", default=list(PAPER))
parser.add_argument("--algos", nargs="+", default=["bc", "dagger", "viper", "gail", "aggrevate"])
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()

with scratch_home():
    header("Environment", "Algorithm", "Plain, s", "tuil, s", "Ratio")
    for env in options.envs:
        source = str(options.experts / f"dqn-{env}" / "model.zip") if options.experts else "qlearning"
        expert = drain(load_expert(source, load_simulator(env)))
        for algo in options.algos:
            work = {"env": env, "algo": algo, "iterations": 10, "samples": 250 if algo == "aggrevate" else 5_000}
            work |= {"max_nodes": 5, "validation_episodes": 100, "seed": options.seed}
            ours = median(
                timed(tuil_core.train, **work, expert=source, query_expert=algo == "gail" or None)[0] for _ in range(3)
            )
            theirs, _ = timed(plain.train, **work, q=lambda rows, expert=expert: expert.answer(rows)[1])
            row(env, algo, f"{theirs:.1f}", f"{ours:.2f}", f"{theirs / ours:.0f}×")
