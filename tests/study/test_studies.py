import csv
import json
import os
import shutil
import subprocess
import sys
import time
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from helpers import AGENTS, FIXTURES, POLE, QUICK, TUIL

import tuil_core
from tuil_core import InputError, load_run
from tuil_core.study import paper
from tuil_core.study.plan import Plan
from tuil_core.study.presets import comparison_plan, paper_plan
from tuil_core.study.report import Report
from tuil_core.study.results import _KEPT, Outcome
from tuil_core.study.runner import complete, study_events

SETTINGS = '[settings]\nenv = "CartPole-v1"\nmax_steps = 50\n' + "".join(f"{k} = {v}\n" for k, v in QUICK.items())


def write_study(grid, seeds=2, title="Trial"):
    shutil.copy(AGENTS, ".")
    Path("study.toml").write_text(f"title = {json.dumps(title)}\nseeds = {seeds}\n{SETTINGS}[grid]\n{grid}")
    return "study.toml"


def trees(report):
    return {(run["variant"], run["seed"]): load_run(run["run"]).tree for run in report.to_json()["runs"]}


def report_of(**returns):
    report = Report("t", Path(), [("task", name) for name, values in returns.items() for _ in values])
    for name, values in returns.items():
        for seed, value in enumerate(values):
            report.add(Outcome("task", name, seed, dict.fromkeys(_KEPT, 1) | {"mean_return": value}))
    return report


def test_a_comparison_shares_its_expert_and_its_test_episodes():
    report = tuil_core.compare(["bc", "dagger"], 2, jobs=1, **POLE)
    bc, dagger = report.rows
    assert bc.column("expert_return") == dagger.column("expert_return")
    assert trees(report)["dagger", 1] == tuil_core.train(**POLE, algo="dagger", seed=1).tree
    assert min(dagger.column("expert_queries")) >= 400


def test_only_a_clear_lead_is_a_win():
    assert report_of(a=[10, 14, 9], b=[11, 9, 10]).conclusion("task").startswith("No winner")
    assert report_of(a=[10], b=[1]).conclusion("task").startswith("No winner")
    assert report_of(a=[1, 50, 99], b=[3, 52.5, 101]).conclusion("task").startswith("b does best")


def test_the_interval_is_a_bootstrap():
    from scipy.stats import bootstrap

    values = np.random.default_rng(0).normal(size=30).tolist()
    expected = bootstrap([values], np.mean, method="percentile", random_state=0).confidence_interval
    assert report_of(a=values).rows[0].interval == pytest.approx(tuple(expected), abs=0.04)


def test_the_papers_plan_and_its_verdicts():
    assert len(paper_plan().cells) == 180
    assert {(cell.task, cell.variant) for cell in paper_plan().cells} > set(paper.RESULTS)
    assert [paper.difference(mean, (mean - 1, mean + 1), 200) for mean in (200.5, 190, 480)] == [
        "within 1%",
        "10.0 lower",
        "280.0 higher",
    ]


def test_failed_cells_are_reported_and_the_rest_go_on():
    file = write_study('algo = "bc"\nexpert = ["agents.py:dies", "agents.py:raises", "agents.py:balance"]', seeds=1)
    report = tuil_core.run_study(file, jobs=2)
    assert sorted(failure.error[:20] for failure in report.failures) == ["Its worker process d", "The expert agents.py"]
    assert [len(row.runs) for row in report.rows] == [0, 0, 1]


def test_a_killed_study_resumes_without_redoing_or_losing_a_run():
    file = write_study('algo = "dagger"\nexpert = "agents.py:balance"', seeds=25)
    process = subprocess.Popen([*TUIL, "study", file, "--out", "out", "--jobs", "1"], stderr=subprocess.DEVNULL)
    while len(list(Path().glob("out/*/run.json"))) < 3 and process.poll() is None:
        time.sleep(0.01)
    process.kill()
    process.wait()
    saved = {path: path.read_bytes() for path in Path().glob("out/*/run.json")}
    report = tuil_core.run_study(file, out="out", jobs=1)
    assert 3 <= report.resumed == len(saved) < report.done == 25
    assert all(path.read_bytes() == content for path, content in saved.items())


def test_a_changed_expert_is_not_taken_as_done():
    file = write_study('algo = "bc"\nexpert = "agents.py:balance"', seeds=1)
    tuil_core.run_study(file)
    assert tuil_core.run_study(file).resumed == 1
    Path("agents.py").write_text("def balance(observation): return 0")
    assert tuil_core.run_study(file).resumed == 0


@pytest.mark.parametrize(
    ("grid", "seeds", "words"),
    [
        ("algos = 1", 2, "Did you mean algo"),
        ("seed = [1]", 2, "seeds"),
        ("max_nodes = [0]", 2, "max-nodes"),
        ("", 10**9, "100,000"),
        ('algo = ["bc", "gail"]\nbeta = 0.5', 2, "--beta applies to none"),
        ("algo = []", 2, "0 runs"),
    ],
)
def test_a_bad_study_is_refused_before_it_starts(grid, seeds, words):
    with pytest.raises(InputError, match=words):
        Plan.read(Path(write_study(grid, seeds)))


def test_every_report_format_keeps_text_as_text():
    file = write_study(
        'algo = ["bc", "viper"]\nexpert = "agents.py:balance"\nfeature_names = "<i>,$x$,a_b,=1"', title="<script>|$ 5%"
    )
    report = tuil_core.run_study(file, jobs=1)
    for suffix in ("html", "md", "tex", "csv", "json"):
        report.save(f"report.{suffix}")
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(Path("report.html").read_text("utf-8"))
    assert [tag for tag, _ in tags].count("svg") == 3
    assert not any(tag in ("script", "i", "link", "img") for tag, _ in tags)
    assert Path("report.md").read_text("utf-8").startswith(r"# \<script\>\|\$ 5%")
    assert r"\%" in Path("report.tex").read_text("utf-8")
    means = [float(row["mean_return"]) for row in csv.DictReader(Path("report.csv").read_text("utf-8").splitlines())]
    assert means == [row["mean_return"] for row in json.loads(Path("report.json").read_text())["rows"]]


def test_a_cluster_that_loses_a_worker_gives_the_local_trees(tmp_path):
    from distributed import Client, LocalCluster

    inputs = shutil.copytree(FIXTURES / "sb3/dqn-normalised", tmp_path / "inputs")
    settings = {"env": "MountainCar-v0", "expert": inputs / "model.zip", **QUICK, "max_steps": 50}
    plan = Plan.of("Cluster", settings, {"algo": ["dagger", "viper"]}, 6)
    local = complete(study_events(plan, Path("local"), jobs=1))
    quiet = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=0, **quiet) as cluster, Client(cluster, set_as_default=False) as client:
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--host",
            "127.0.0.1",
        ]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        homes = (os.environ | {"TUIL_HOME": str(tmp_path / f"worker-{number}")} for number in range(2))
        workers = [subprocess.Popen(command, env=home, stderr=subprocess.DEVNULL) for home in homes]
        try:
            client.wait_for_workers(2, timeout=90)
            events = study_events(plan, Path("remote"), cluster=cluster.scheduler_address)
            remote = next(events)
            for outcome in events:
                remote.add(outcome)
                if remote.done == 2:
                    workers[0].kill()
                    shutil.rmtree(inputs)  # from here on, the expert can only have travelled
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert (remote.failures, remote.done) == ([], 12)
    assert trees(remote) == trees(local)
    assert load_run(remote.rows[0].typical_run).settings.expert == str(inputs / "model.zip")


def test_a_shared_setting_goes_only_where_it_applies():
    cells = Plan.read(Path(write_study('algo = ["bc", "dagger"]\nbeta = [0.2, 0.5]', seeds=1))).cells
    assert [cell.variant for cell in cells] == ["bc", "dagger beta=0.2", "dagger beta=0.5"]
    cells = comparison_plan({"env": "CartPole-v1", "budget": 5, "beta": 0.5}, "dagger,auto", 1).cells
    assert [(cell.variant, set(cell.values) - {"env", "algo", "seed"}) for cell in cells] == [
        ("dagger", {"beta"}),
        ("auto", {"budget"}),
    ]
    with pytest.raises(InputError, match="--beta does not apply to bc"):
        Plan.of("", {"env": "CartPole-v1"}, {}, 1, [{"algo": "bc", "beta": 0.5}, {"algo": "dagger", "beta": 0.5}])
