import json
import os

import pytest
from helpers import FIXTURES
from hypothesis import HealthCheck, settings

import tuil_core
from tuil.cli import main

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
os.environ["OPENBLAS_NUM_THREADS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    os.environ["TUIL_HOME"] = str(path := tmp_path_factory.mktemp("home"))
    return path


@pytest.fixture(autouse=True)
def home(shared_home, tmp_path, monkeypatch):
    """Each test has an empty store and its own working folder."""
    monkeypatch.setenv("TUIL_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def pole_run(shared_home):
    """A CartPole run that tests may read, and must not change."""
    expert = f"{FIXTURES / 'agents.py'}:balance"
    small = {"iterations": 4, "samples": 800, "test_episodes": 50, "max_nodes": 7}
    run = tuil_core.train(env="CartPole-v1", expert=expert, algo="dagger", out=shared_home / "pole", **small)
    assert len(run.tree) == 7
    return run


@pytest.fixture(scope="session")
def cliff_run(shared_home):
    return tuil_core.train(
        env="CliffWalking-v1",
        objective="return",
        max_nodes=5,
        max_steps=100,
        budget=2e6,
        test_episodes=10,
        out=shared_home / "cliff",
    )


@pytest.fixture
def tuil(capfd):
    """Run a command in this process. Gives its exit code, its output (parsed after --json) and its errors."""

    def call(*arguments):
        capfd.readouterr()
        code = main.run(list(map(str, arguments)))
        out, err = capfd.readouterr()
        return code, json.loads(out) if "--json" in arguments and out else out, err

    return call
