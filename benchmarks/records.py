"""What `--objective return` reaches at each size: five seeds, each scored on 2,000 episodes from the seed 2**30."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median

from common import header, row, scratch_home, timed

import tuil_core

# Environment, expert, most nodes, splits, and the return to reach.
ROWS = [
    *(
        ("CartPole-v1", expert, nodes, splits, 499.5)
        for expert in ("", "dqn-CartPole-v1", "ppo-CartPole-v1")
        for nodes, splits in ((5, "axis"), (3, "oblique"))
    ),
    ("MountainCar-v0", "", 3, "axis", -120),
    ("MountainCar-v0", "", 7, "axis", -101),
    ("MountainCar-v0", "", 9, "axis", -99),
    ("MountainCar-v0", "", 7, "oblique", -98.5),
    ("Acrobot-v1", "", 3, "axis", -85),
    ("Acrobot-v1", "", 7, "axis", -80.5),
    ("Acrobot-v1", "", 15, "axis", -77),
    ("CliffWalking-v1", "", 5, "axis", -13),
    ("FrozenLake-v1", "", 21, "axis", 0.72),
    ("Pendulum-v1", "ddpg-Pendulum-v1", 15, "oblique", -170),
    ("LunarLander-v3", "ppo-LunarLander-v2", 7, "oblique", 255),
    ("LunarLander-v3", "ppo-LunarLander-v2", 31, "axis", 200),
]


def measure(env, expert, nodes, splits, seed):
    """The whole command is timed, from the start of Python."""
    flags = ["--env", env, "--expert", expert, "--max-nodes", str(nodes), "--splits", splits, "--seed", str(seed)]
    command = [sys.executable, "-m", "tuil", "train", "--objective", "return", *flags, "--json"]
    seconds, done = timed(subprocess.run, command, capture_output=True, check=True)
    run = tuil_core.load_run(json.loads(done.stdout)["run"])
    if options.exports:
        tuil_core.export_tree(
            run, output=options.exports / f"{env}_{Path(expert).parent.name}_{nodes}_{splits}_{seed}.py", overwrite=True
        )
    return tuil_core.evaluate(run, 2_000, 2**30), run.result, seconds


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--experts", type=Path, help="a folder with NAME/model.zip; without it, those rows are left out")
parser.add_argument("--only", nargs="+", default=[""], help="the rows whose 'environment nodes' holds one of these")
parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
parser.add_argument("--exports", type=Path, help="also write each tree here, as Python")
options = parser.parse_args()

with scratch_home():
    header("Environment", "Expert", "Limit", "Goal", "Median ± SE", "Worst seed", "Nodes", "Agreement", "Slowest, s")
    for env, name, nodes, splits, goal in ROWS:
        if (name and not options.experts) or not any(word in f"{env} {nodes}" for word in options.only):
            continue
        expert = str(options.experts / name / "model.zip") if name else "qlearning"
        if not name:
            tuil_core.train(env=env, algo="bc", samples=10)  # so that the expert is cached
        scores, results, seconds = zip(
            *(measure(env, expert, nodes, splits, seed) for seed in options.seeds), strict=True
        )
        ranked, digits = sorted(scores, key=lambda score: score.mean), 3 if 0 < goal < 1 else 1
        middle = ranked[len(ranked) // 2]
        row(
            *(env, name[:4].strip("-").upper() or "built-in", f"{nodes}{' oblique' * (splits == 'oblique')}", goal),
            *(f"{middle.mean:.{digits}f} ± {middle.standard_error:.{digits}f}", f"{ranked[0].mean:.{digits}f}"),
            *(median(r.nodes for r in results), f"{median(r.fidelity for r in results):.0%}", f"{max(seconds):.0f}"),
        )
