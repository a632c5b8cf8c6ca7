import ast
import csv
import ctypes
import io
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import onnx
import onnxruntime
import pytest
from helpers import AGENTS, AWKWARD, ENVS, QUICK, edge_states, gym_return, parity_tree, plain_schema, random_tree
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import tuil_core
from tuil_core import InputError, export_tree
from tuil_core.base.seeds import held_out_seeds
from tuil_core.base.usercode import load_object
from tuil_core.tree.space import StateSpace
from tuil_core.tree.text import label
from tuil_core.verification.language import parse_rule
from tuil_core.verification.rules import decide

schemas = st.builds(plain_schema, st.sampled_from([("x", "y", "z"), AWKWARD]), st.booleans())
trees = st.builds(random_tree, schemas, st.integers(0, 25), st.integers(0, 999), st.booleans())


def python_act(source):
    exec(export_tree(source, "python"), module := {})
    return module["act"]


def run_python(tree, states):
    return list(map(python_act(tree), states.tolist()))


def run_c(tree, states):
    if not shutil.which("cc") and not os.environ.get("TUIL_REQUIRE_CC"):
        pytest.skip("there is no C compiler")
    actions = tree.schema.actions
    kind, width = ("float", len(actions.names)) if actions.continuous else ("int", 1)
    loop = f"for (int i = 0; i < n; i++) policy_act(x + i * POLICY_FEATURES, out + i * {width});"
    with tempfile.TemporaryDirectory() as folder:
        export_tree(tree, "c", Path(folder, "policy.h"))
        Path(folder, "all.c").write_text(
            f'#include "policy.h"\nvoid all(const float *x, {kind} *out, int n) {{ {loop} }}\n'
        )
        flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O1", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, "all.c", "-o", "all.so"], cwd=folder, check=True)
        out = np.zeros((len(states), width), dtype=np.float32 if actions.continuous else np.intc)
        ctypes.CDLL(f"{folder}/all.so").all(states.ctypes, out.ctypes, len(states))
    return out


def run_onnx(tree, states):
    onnx.checker.check_model(content := export_tree(tree, "onnx"), full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    actions, valid = onnxruntime.InferenceSession(content, options).run(None, {"observation": states})
    assert (valid == np.isfinite(states).all(axis=1)).all()
    return actions


def run_json(tree, states):
    nodes = json.loads(export_tree(tree, "json"))["nodes"]

    def act(state, node=nodes[0]):
        while "action" not in node:
            total = 0.0
            for feature, weight in node["terms"]:
                total += weight * state[feature]
            node = nodes[node["true" if total <= node["threshold"] else "false"]]
        return node["action"]

    return list(map(act, states.tolist()))


def check(runner, tree, states):
    assert (tree.schema.actions.batch(runner(tree, states)) == tree.predict(states)).all()


@pytest.mark.parametrize("runner", [run_python, run_c, run_onnx, run_json])
@settings(max_examples=20)
@given(tree=trees)
def test_an_export_acts_as_the_engine_does(runner, tree):
    check(runner, tree, edge_states(tree))


@pytest.mark.parametrize("runner", [run_python, run_c, run_onnx, run_json])
def test_an_export_299_deep(runner):
    check(runner, parity_tree(), edge_states(parity_tree()))


@pytest.mark.parametrize("runner", [run_python, run_c, run_onnx])
@pytest.mark.parametrize("oblique", [False, True])
def test_no_disagreement_on_a_million_states(runner, oblique):
    tree = random_tree(plain_schema(), 30, 7, oblique)
    check(runner, tree, edge_states(tree, 1_000_000))


def test_python_rounds_doubles_and_refuses_nan():
    tree = random_tree(plain_schema(), 9, 1)
    doubles = edge_states(tree).astype(np.float64) * (1 + 1e-9)
    assert run_python(tree, doubles) == tree.predict(doubles).tolist()
    for bad in ([np.nan] * 3, [1e39] * 3, [0.0] * 4):
        with pytest.raises(ValueError, match="observation"):
            python_act(tree)(bad)
    run_onnx(tree, np.float32([[0, np.nan, 0], [np.inf, 0, 0], [1, 2, 3]]))


def test_python_is_plain_nested_branches(pole_run):
    module = ast.parse(export_tree(pole_run))
    kinds = [type(node) for node in ast.walk(module.body[-1])]
    assert (kinds.count(ast.If) - 1, kinds.count(ast.Return)) == (3, 4)
    assert {node.module for node in module.body if isinstance(node, ast.ImportFrom)} == {"array", "math"}


def test_python_takes_raw_observations(cliff_run):
    assert gym_return(gym.make("CliffWalking-v1"), python_act(cliff_run), 0) == -13
    run = tuil_core.train(env=f"{ENVS}:Corridor", expert=f"{AGENTS}:steer", algo="dagger", **QUICK)
    env = load_object(ENVS, "Corridor", "")()
    assert np.mean([gym_return(env, python_act(run), seed) for seed in held_out_seeds(0, 6)]) == run.result.score.mean


@given(trees)
def test_every_exported_rule_is_true(tree):
    space = StateSpace.around(tree.schema, edge_states(tree))
    for line in export_tree(tree, "rules").splitlines()[:4]:
        assert decide(tree, space, parse_rule(line, tree.schema)).status == "proved"


def test_the_table_decides_as_the_tree_does():
    tree = random_tree(plain_schema(), 12, 3)
    rows = list(csv.DictReader(io.StringIO(export_tree(tree, "table"))))
    for state, action in zip(states := edge_states(tree), tree.predict(states), strict=True):
        named = list(zip("xyz", state, strict=True))
        inside = [
            r
            for r in rows
            if all(np.float32(r[f"{n} >"] or "-inf") < v <= np.float32(r[f"{n} <="] or "inf") for n, v in named)
        ]
        assert [int(row["action_value"]) for row in inside] == [action]


def test_awkward_names_stay_text():
    tree = random_tree(plain_schema(AWKWARD), 40, 0)
    labels = {label(node, tree.schema) for node in tree.nodes}
    assert labels <= {element.text for element in ElementTree.fromstring(export_tree(tree, "svg")).iter()}
    cells = [cell for row in csv.reader(io.StringIO(export_tree(tree, "table"))) for cell in row]
    assert "'=1+1 >" in cells
    assert not any(cell.startswith("=") for cell in cells)
    mermaid = export_tree(tree, "mermaid")
    assert "<" not in mermaid
    assert all(line.count('"') in (0, 2) for line in mermaid.splitlines())
    assert r"a<b &amp; \"c\"" in export_tree(tree, "dot")
    assert not any("\x1b" in export_tree(tree, kind) for kind in ("python", "c", "dot", "rules", "svg", "table"))


def test_no_file_is_replaced_unasked(pole_run):
    Path("policy.py").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        export_tree(pole_run, output="policy.py")
    assert Path("policy.py").read_text() == "mine"
    export_tree(pole_run, output="policy.py", overwrite=True)
    assert "def act" in Path("policy.py").read_text()


def test_a_tree_answers_as_a_stable_baselines_policy(pole_run):
    states = pole_run.sample.observations[:4]
    actions, hidden = pole_run.tree.predict(states, state=None, episode_start=np.ones(4), deterministic=True)
    assert (actions.tolist(), hidden) == (pole_run.tree.predict(states).tolist(), None)


def test_a_scikit_learn_tree_comes_in_with_its_rows():
    iris = load_iris()
    species = iris.target_names[iris.target]
    model = DecisionTreeClassifier(max_depth=3, random_state=0).fit(iris.data, species)
    run = tuil_core.import_tree(model, iris.data, species, feature_names=iris.feature_names)
    debugger = tuil_core.Debugger(run.name)
    assert [run.schema.actions.describe(action) for action in debugger.episode.actions] == model.predict(
        iris.data
    ).tolist()
    assert run.result.fidelity == model.score(iris.data, species)


def test_a_scikit_learn_tree_comes_in_with_an_environment():
    rows = np.random.default_rng(0).normal(size=(99, 3))
    model = DecisionTreeRegressor(max_depth=2).fit(rows, np.sign(rows[:, 2]))
    run = tuil_core.import_tree(model, env="Pendulum-v1", test_episodes=3)
    episode = run.episodes[0]
    assert episode.actions[:, 0] == pytest.approx(model.predict(episode.observations))
    with pytest.raises(InputError, match="3 features"):
        tuil_core.import_tree(model, env="CartPole-v1")
