import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import AGENTS, BALANCER, POLE, TUIL, planted

import tuil_core
from tuil_core.base.options import flag
from tuil_core.workflows.configure import command_line

FLAGS = [word for name, value in POLE.items() for word in (flag(name), str(value))]
KEYS = "run env algo seed nodes depth mean_return std_return episodes expert_return fidelity samples env_steps seconds"


def test_train_prints_one_json_value_whatever_the_expert_prints(tuil):
    code, out, err = tuil("train", *FLAGS, "--expert", f"{AGENTS}:chatty", "--algo", "dagger", "--json")
    assert (code, out["samples"], "thinking" in err) == (0, 400, True)
    assert set(out) >= set(KEYS.split())
    assert tuil("runs", "--json")[1] == [out]
    assert tuil("evaluate", "latest", "--episodes", 6, "--json")[1]["mean_return"] == out["mean_return"]


def test_train_ends_with_the_tree_and_its_line_repeats_it(tuil):
    _, out, _ = tuil(
        "train", *FLAGS, "--algo", "gail", "--query-expert", "--max-nodes", 3, "--feature-names", "[/red],b,c,d"
    )
    first = tuil_core.load_run("latest")
    assert "└ no  push_right" in out
    assert out == tuil("show", first.name)[1]
    tuil(*shlex.split(command_line(first.settings))[1:])
    second = tuil_core.load_run("latest")
    assert (second.path != first.path, second.settings, second.tree) == (True, first.settings, first.tree)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("train", "--env CartPole-v1"),
        ("trian", "train"),
        ("train --env CartPole-v1 --max-node 3", "--max-nodes"),
        ("train --env CartPole-v1 --algo dager", "Did you mean dagger"),
        ("train --env CartPole-v1 --max-nodes many", "whole number"),
        ("train --env CartPole-v1 --expert gone.zip", "no file"),
        ("train --env LunarLander-v2", "LunarLander-v3"),
        ("train --config gone.toml", "Cannot read"),
        ("train --demos gone.csv", "Cannot read"),
        ("show latest", "no runs yet"),
        ("show RUN/rounds", "not a run"),
        ("explain RUN --state 1,2", "Give 4"),
        ("explain RUN --state 0,nan,0,0", "finite"),
        ("export RUN --format pyhton", "Did you mean python"),
        ("evaluate RUN --seed -1", "from 0 up"),
        ("verify RUN", "Say what to check"),
        ("frontier RUN --pick 99", "Choose from 7"),
        ("compare --env CartPole-v1 --report a.doc", ".html"),
        ("open RUN", "needs a terminal"),
    ],
)
def test_bad_input_gets_one_message_with_a_suggestion(tuil, pole_run, line, words):
    code, out, err = tuil(*(word.replace("RUN", str(pole_run.path)) for word in line.split()))
    assert (code, out, err.count("Error:")) == (2, "", 1)
    assert words in err


def test_a_failing_expert_exits_with_3(tuil):
    assert tuil("train", *FLAGS, "--expert", f"{AGENTS}:raises")[0] == 3


def test_explain_and_verify(tuil):
    run = planted("CartPole-v1", *BALANCER).name
    assert "pole_angle 0.031 ≤ -0.016 ✗" in tuil("explain", run, "--state", "-0.1,0,0.031,0")[1]
    assert tuil("verify", run, "--rule", "if pole_angular_velocity < -1 then push_left")[0] == 0
    code, out, _ = tuil("verify", run, "--rule", "always push_left", "--min-return", 9, "--episodes", 5, "--json")
    assert (code, [claim["status"] for claim in out["claims"]]) == (1, ["refuted", "tested"])
    assert "tuil open" in tuil("verify", run, "--min-return", 501, "--episodes", 5)[1]


def test_export_frontier_record_and_compare(tuil, cliff_run):
    assert tuil("export", cliff_run.path)[1] == tuil_core.export_tree(cliff_run)
    assert [tuil("export", cliff_run.path, "-o", "t.svg", *force)[0] for force in ((), (), ["--force"])] == [0, 2, 0]
    assert tuil("frontier", cliff_run.path, "--json")[1]["points"][-1]["mean_return"] == -13
    assert "◆" in tuil("frontier", cliff_run.path)[1]
    assert tuil("record", *FLAGS[:6], "--episodes", 6, "-o", "d.csv", "--json")[1]["episodes"] == 6
    assert tuil("train", "--demos", "d.csv", "--json")[1]["mean_return"] is None
    code, out, _ = tuil("compare", *FLAGS, "--algos", "bc,viper", "--seeds", 2, "--jobs", 1, "--report", "r.md")
    assert (code, "viper" in out, "| viper |" in Path("r.md").read_text("utf-8")) == (0, True, True)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_keeps_the_best_tree():
    process = subprocess.Popen(
        [*TUIL, "train", *FLAGS, "--algo", "dagger", "--iterations", "999"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell job would ignore it
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    while not any(run.has_tree for run in tuil_core.list_runs()) and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate()
    assert (process.returncode, b"interrupted" in out, b"Traceback" in err) == (130, True, False)
    assert tuil_core.load_run("latest").result.score


def test_a_closed_pipe_keeps_the_exit_code(pole_run):
    process = subprocess.Popen(
        [*TUIL, "verify", pole_run.path, "--rule", "always push_left"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_an_ascii_terminal_still_reads(pole_run):
    done = subprocess.run(
        [*TUIL, "show", pole_run.path], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (done.returncode, b" <= " in done.stdout, b"?" in done.stdout) == (0, True, False)


def test_version_and_completion(tuil):
    assert tuil("--version")[1] == f"tuil {tuil_core.__version__}\n"
    asking = {"_TUIL_COMPLETE": "complete_bash", "COMP_WORDS": "tuil train --algo ag", "COMP_CWORD": "3"}
    assert subprocess.check_output(TUIL, env=os.environ | asking, text=True).split() == ["aggrevate"]


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import tuil.cli.main", "numpy rich textual"),
        ("import tuil.app.main, tuil.app.screens.train", "sklearn gymnasium scipy"),
        ("import tuil_core as t; [getattr(t, name) for name in t.__all__]", "rich textual typer sklearn"),
    ],
)
def test_heavy_libraries_stay_unloaded(code, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    ).split()
    assert not set(unwanted.split()) & set(loaded)
