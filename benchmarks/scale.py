"""Whole commands on small and large inputs: seconds, as a ratio to starting Python with NumPy, and peak memory."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import large
from common import header, row, scratch_home, timed

import tuil_core

# A small process starts the command, since a child's peak memory counts its parent's.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def report(name, line, repeats=1):
    command = [sys.executable, "-m", "tuil", *shlex.split(line)]
    seconds, done = timed(subprocess.run, [sys.executable, "-S", "-c", PEAK, *command], capture_output=True, text=True)
    assert "Error" not in done.stderr, done.stderr
    seconds = min([seconds, *(timed(subprocess.run, command, capture_output=True)[0] for _ in range(repeats - 1))])
    row(name, f"{seconds:.2f}", f"{seconds / floor:.1f}×", int(done.stdout) // 1024)


def small():
    tuil_core.train(env="CartPole-v1", algo="bc")
    report("`train`, AggreVaTe at the paper's size", "train --env CartPole-v1 --algo aggrevate --preset paper")
    for line in ("--help", "runs", "show latest", "explain latest --state 0,0,0.02,0", "export latest --format svg"):
        report(f"`{line}`", line, 5)


def trees():
    name = large.big_tree(5_001).name
    for line in (
        "show",
        "show --all",
        "explain --state 0,0,0.02,0",
        "export",
        "export --format svg",
        "evaluate",
        "verify --robustness",
    ):
        report(f"`{line}`, 5,001 nodes", f"{line} {name}", 2)
    rule = "when pole_angle > 0.1 and pole_angular_velocity > 1 and cart_velocity > 0, the action is push_right"
    report("`verify --rule`, 2,001 nodes", f"verify {large.big_tree(2_001).name} --rule '{rule}'", 2)
    Path("own.toml").write_text(f"rules = {tuil_core.export_tree('latest', 'rules').splitlines()}", "utf-8")
    report("`verify --rules`, proving its own 1,001 rules", "verify latest --rules own.toml", 2)
    report("`verify --same-as`, 2,001 and 5,001 nodes", f"verify latest --same-as {name}")


def training():
    wide = Path(large.__file__).absolute()
    for algo in ("dagger", "auto"):
        report(
            f"`train --algo {algo}`, 100 features", f"train --env {wide}:Wide --expert {wide}:wide_expert --algo {algo}"
        )
    for steps in (1_000, 10_000):
        tuil_core.export_tree(tuil_core.train(env="CartPole-v1", algo="viper"), "onnx", "pole.onnx", overwrite=True)
        report(
            f"`train --algo aggrevate`, {steps:,} steps",
            f"train --env CartPole-v1 --expert pole.onnx --algo aggrevate --max-steps {steps}",
        )


def store():
    run = tuil_core.train(env="CartPole-v1", algo="bc", samples=100)
    for number in range(1_000):
        shutil.copytree(run.path, run.path.with_name(f"copy-{number}"))
    for line in ("runs", "show latest"):
        report(f"`{line}`, 1,000 runs", line, 3)


def studies():
    Path("cores.toml").write_text('seeds = 48\n[settings]\nenv = "CartPole-v1"\nalgo = "aggrevate"\npreset = "paper"')
    tuil_core.train(env="CartPole-v1", algo="bc")
    for jobs in (1, 2):
        report(f"`study --jobs {jobs}`, 48 runs", f"study cores.toml --jobs {jobs} --out cores-{jobs}")
    tiny = 'env = "CartPole-v1"\nexpert = "pole.py:act"\nalgo = "bc"\nsamples = 20\nmax_steps = 20\ntest_episodes = 10'
    Path("pole.py").write_text("def act(observation): return int(observation[2] > 0)")
    for runs in (100, 1_000):
        Path("many.toml").write_text(f"seeds = {runs}\n[settings]\n{tiny}")
        report(f"`study --jobs 1`, {runs:,} tiny runs", f"study many.toml --jobs 1 --out many-{runs}")


with scratch_home() as home:
    os.chdir(home)
    floor = min(timed(subprocess.run, [sys.executable, "-c", "import numpy"])[0] for _ in range(5))
    header("Command", "Seconds", f"Against `import numpy` ({floor:.2f} s)", "Peak MB")
    for group in (small, trees, training, store, studies):
        if group.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            group()
