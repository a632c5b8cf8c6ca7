"""Nothing that was saved is used again once the code or the files behind it have changed."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import FIXTURES, QUICK, TUIL
from onnx import helper, numpy_helper

import tuil_core
from tuil_core import InputError
from tuil_core.base.settings import Settings
from tuil_core.study.cell import pack, train_cell
from tuil_core.workflows.reopen import reopen, reopen_expert

SHED = """
import sys
from pathlib import Path

sys.path.insert(0, {fixtures!r})
import habits
from prices import PRICE

class Shed(habits.Greenhouse):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, 1 * reward * PRICE * float(Path(__file__).with_name("tax.txt").read_text()), *rest

def act(observation):
    return int(observation[0] < 20)
"""
EDITS = {
    "its own file": lambda: Path("shed.py").write_text(Path("shed.py").read_text().replace("1 * ", "2.0 * ")),
    "a module that it imports": lambda: Path("prices.py").write_text("PRICE = 2.0"),
    "a file that it reads": lambda: Path("tax.txt").write_text("2"),
}


@pytest.fixture
def shed(monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    monkeypatch.setattr("tuil_core.study.sources._by_code", {})  # as in a new process
    Path("shed.py").write_text(SHED.format(fixtures=str(FIXTURES)))
    Path("prices.py").write_text("PRICE = 1")
    Path("tax.txt").write_text("1")
    yield {"env": "shed.py:Shed", "expert": "shed.py:act", "algo": "bc", **QUICK, "iterations": 1, "max_nodes": 3}
    sys.modules.pop("prices", None)


def command(*arguments):
    return subprocess.run([*TUIL, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("edit", EDITS)
def test_a_run_and_a_study_notice_an_edited_environment(shed, edit):
    settings = "".join(f"{name} = {value!r}\n" for name, value in shed.items())
    Path("study.toml").write_text(f'title = "Shed"\nseeds = 1\n[settings]\n{settings}')
    (first,) = tuil_core.run_study("study.toml", jobs=1).to_json()["runs"]
    assert tuil_core.run_study("study.toml", jobs=1).to_json()["runs"] == [first]
    assert tuil_core.evaluate(first["run"], 6).mean == pytest.approx(first["mean_return"])
    EDITS[edit]()
    refused = command("evaluate", first["run"])
    assert refused.returncode == 2 and "has changed" in refused.stderr
    (second,) = json.loads(command("study", "study.toml", "--jobs", "1", "--json").stdout)["runs"]
    assert second["mean_return"] == pytest.approx(2 * first["mean_return"])


def test_an_edited_expert_is_refused_when_a_run_is_reopened(shed):
    Path("agent.py").write_text("def act(observation):\n    return 0\n")
    run = tuil_core.train(**shed | {"expert": "agent.py:act"})
    Path("agent.py").write_text("def act(observation):\n    return 1\n")
    with pytest.raises(InputError, match="has changed"):
        reopen_expert(run, reopen(run))


def test_the_weights_beside_an_onnx_file_travel_with_it():
    weights = np.float32([[0, 0], [0, 0], [-1, 1], [-1, 1]])
    given = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", 4])
    node, output = helper.make_node("MatMul", ["x", "w"], ["q"]), helper.make_empty_tensor_value_info("q")
    graph = helper.make_graph([node], "g", [given], [output], [numpy_helper.from_array(weights, "w")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    onnx.save(model, "policy.onnx", save_as_external_data=True, location="weights.bin", size_threshold=0)
    values = Settings.parse({"env": "CartPole-v1", "expert": str(Path("policy.onnx").resolve()), "algo": "bc", **QUICK})
    packed = pack(values := vars(values))
    Path("policy.onnx").unlink(), Path("weights.bin").unlink()
    assert not isinstance(failure := train_cell(values, packed), str), failure
