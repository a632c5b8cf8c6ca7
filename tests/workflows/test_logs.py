"""From a log to a tree that is exported, scored, checked and shown."""

import ctypes
import json
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from helpers import AGENTS, AWKWARD, gym_return, simulator_of
from logbook import POLE, exported, pole, spread, steady
from sklearn.tree import DecisionTreeClassifier

from tuil_core import InputError, evaluate, explain, export_tree, import_tree, record, train, verify
from tuil_core.envs.builtin.catalog import SUGGESTED

NAMES = (
    *AWKWARD[:-2],
    *("step", "episode", "reward", "action", "action_0", "action_value", "done", "time", "id", "tuil_schema", "R", "r"),
    *("NA", "x", "next_x", "x (m)", "obs_0", "obs_1", "0", "1", "-1", "1.0", "True", "# n", "a;b", "größe", "'q"),
)


def scripted(space):
    """A policy for any environment, which changes its action with the observation."""

    def act(observation):
        level = np.sum(observation if np.ndim(observation) else observation % 5 / 2)
        if isinstance(space, gym.spaces.Discrete):
            return int(3 * level) % space.n
        return np.sin(np.full(space.shape, 3 * level)) * space.high

    return act


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("env", SUGGESTED)
def test_a_recording_under_any_names_and_order_exports_a_policy_that_acts_as_the_tree(env, seed):
    rng, schema, game = np.random.default_rng([seed, *env.encode()]), simulator_of(env).schema, gym.make(env)
    features, actions = (rng.permutation(NAMES)[: len(old)].tolist() for old in (schema.names, schema.actions.names))
    expert = scripted(game.action_space)
    record("log.csv", 8, env=env, expert=expert, max_steps=25, feature_names=features, action_names=actions)
    cells = pd.read_csv("log.csv", dtype=str, keep_default_na=False)
    cells = cells[rng.permutation(cells.columns)].sample(frac=1, random_state=seed)
    cells.to_csv("log.csv", sep=",;\t"[seed], index=False, lineterminator="\r\n", encoding="utf-8-sig")
    run = train(demos="log.csv", max_nodes=999)
    assert list(run.schema.names) == features
    module = exported(run)

    def act(observation):
        action = module["act"](observation)
        assert np.array_equal(action, run.tree.predict([observation])[0])
        return action

    returns = [gym_return(game, act, episode, 25) for episode in range(3)]
    assert evaluate(run, 3, 0, env=env, env_args={"max_episode_steps": 25}).mean == pytest.approx(np.mean(returns))
    for state, label in zip(run.sample.observations[:20], run.sample.labels, strict=False):
        packed = sum(value * feature.stride for value, feature in zip(state, schema.features, strict=True))
        raw = int(packed) if schema.features[0].size else state
        assert np.allclose([expert(raw), act(raw)], label, atol=1e-4)


def test_a_recording_keeps_its_actions_when_a_spreadsheet_drops_and_rounds_rows():
    record("log.csv", 10, env="MountainCar-v0", expert=f"{AGENTS}:pump")
    table = pd.read_csv("log.csv").query("episode > 1").iloc[:, ::-1]
    table.to_csv("log.csv", sep=";", decimal=",", float_format="%.6f", index=False)
    act = exported(train(demos="log.csv"))["act"]
    assert (act([-0.5, -0.03]), act([-0.5, 0.03])) == (0, 2)


def roads(*words, turn="icy"):
    road, speed = np.tile(words, 60), np.repeat(np.arange(60) // 20 * 20, len(words))
    action = np.where((road == turn) & (speed > 30), 'brake "*/ now', "go")
    return pd.DataFrame({"road": road, "speed": speed, "action": action})


def test_words_go_in_and_come_out_of_every_export():
    table = roads("dry", "icy", "glätte")
    run, rows = train(demos=table), table[["road", "speed"]].to_numpy().tolist()
    assert list(map(exported(run)["act"], rows)) == run.tree.predict(rows).tolist() == table.action.tolist()
    with pytest.raises(ValueError, match="road is 'wet'"):
        exported(run)["act"](["wet", 1])
    session = onnxruntime.InferenceSession(export_tree(run, "onnx"))
    mapping = {name: json.loads(text) for name, text in session.get_modelmeta().custom_metadata_map.items()}
    numbers = np.float32([[mapping["feature_words"]["road"].index(road), speed] for road, speed in rows])
    chosen = session.run(["action"], {"observation": numbers})[0]
    assert np.take(mapping["action_labels"], chosen).tolist() == table.action.tolist()


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_the_c_export_comes_with_its_words():
    export_tree(train(demos=(table := roads("dry", "icy", "glätte"))), output="car.h")
    body = "float x[] = {car_word(CAR_X_ROAD, road), speed}; int a; return car_act(x, &a) ? car_label(a) : 0;"
    Path("car.c").write_text(f'#include "car.h"\nconst char *ask(const char *road, int speed) {{ {body} }}\n')
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "-shared", "-fPIC", "car.c", "-o", "car.so"], check=True)
    ask = ctypes.CDLL("./car.so").ask
    ask.restype = ctypes.c_char_p
    assert [ask(row.road.encode(), row.speed).decode() for row in table.itertuples()] == table.action.tolist()
    assert ask(b"wet", 1) is None


def test_a_negative_action_keeps_its_sign_in_its_name():
    run = train(demos=(np.arange(30)[:, None], np.arange(30) // 10 - 1))
    assert [exported(run)[name] for name in ("ACTION_MINUS_1", "ACTION_0", "ACTION_1")] == [-1, 0, 1]
    assert "#define POLICY_DO_ACTION_MINUS_1 (-1)" in export_tree(run, "c")


@pytest.mark.parametrize("seed", range(12))
def test_exported_rules_are_proved(seed):
    rng = np.random.default_rng(seed)
    first, second, *words = rng.permutation([*NAMES[:8], "and", "then", "not", "NA", "a b", "rule", "x (m)"])[
        :5
    ].tolist()
    numbers, kinds = rng.normal(size=200), rng.integers(3, size=200)
    action = [np.take(words, (kinds + (numbers > 0)) % 3), np.sign(numbers) * kinds, numbers * 0.1][seed % 3]
    table = pd.DataFrame({first: numbers, second: np.take(words, kinds), "action": action})
    run = train(demos=table, max_nodes=9, splits=["axis", "oblique"][seed % 2])
    lines = export_tree(run, output="rules.txt").splitlines()
    assert [verdict.status for verdict in verify(run, rules_file="rules.txt")] == ["proved"] * len(lines)


def test_trees_are_compared_by_their_words():
    def compared(*tables):
        first, second = (train(demos=table) for table in tables)
        return verify(first, same_as=second)[0]

    usual = roads("dry", "icy", "wet")
    assert compared(usual, usual[["speed", "road", "action"]]).status == "proved"
    assert compared(roads("icy", "wet"), roads("dry", "icy")).status == "undecided"
    shifted = compared(roads("icy", "wet"), roads("dry", "icy", "wet", turn="dry"))  # both test their first word
    assert (shifted.status, "road = icy" in " ".join(shifted.notes)) == ("refuted", True)
    assert compared(usual, usual.replace({"go": "hold"})).status == "refuted"  # both number their actions alike
    with pytest.raises(InputError, match="do not have the same"):
        compared(roads("dry", "icy"), roads("mud", "wet", turn="wet"))


def test_predict_and_import_tree_go_by_the_columns_names():
    table, actions = pd.DataFrame(spread(pole()["obs"])), pole()["action"].tolist()
    typed = table.iloc[:, ::-1].rename(columns=lambda name: name.replace("_", " ").title())
    run = import_tree(DecisionTreeClassifier().fit(typed, actions), env="CartPole-v1", test_episodes=2)
    for rows in (pole()["obs"], typed, pl.from_pandas(typed.assign(other=1))):
        assert run.tree.predict(rows).tolist() == actions
    alone = import_tree(DecisionTreeClassifier().fit(table, actions), typed, actions)
    assert (list(alone.schema.names), alone.result.fidelity) == (POLE, 1)
    with pytest.raises(InputError, match="needs pole_angle"):
        run.tree.predict(table.rename(columns={"pole_angle": "tilt"}))


def test_evaluate_takes_an_environment_its_arguments_or_a_table(tuil):
    table = pd.DataFrame(spread(pole()["obs"]) | {"action": np.take(["Push Left", "Push Right"], pole()["action"])})
    run = train(demos=table.iloc[:, ::-1])

    def act(state):
        return int(run.tree.predict([state[::-1]])[0] == "Push Right")

    for arguments in ({}, {"sutton_barto_reward": True}):
        flags = "--env", "CartPole-v1", "--env-args", json.dumps(arguments), "--episodes", 4, "--seed", 7
        expected = np.mean([gym_return(gym.make("CartPole-v1", **arguments), act, seed) for seed in range(7, 11)])
        assert tuil("evaluate", run.path, *flags, "--json")[1]["mean_return"] == expected
    states = np.random.default_rng(0).normal(size=(100, 4)).astype(np.float32)
    table = pd.DataFrame(spread(states) | {"action": [["Push Left", "Push Right"][steady(row)] for row in states]})
    table.to_csv("other.csv", index=False)
    scored = tuil("evaluate", run.path, "--demos", "other.csv", "--json")[1]
    assert scored["fidelity"] == np.mean([act(row) == steady(row) for row in states]) < 1
    assert tuil("evaluate", run.path, "--env", "MountainCar-v0")[0] == 2


def test_a_tree_for_numbered_states_is_scored_in_their_environment():
    states = np.tile(np.arange(48), 10)
    route = np.where(states == 36, 0, np.where(states % 12 < 11, 1, 2))  # up, along the cliff, and down
    assert evaluate(train(demos={"state": states, "action": route}), 2, env="CliffWalking-v1").mean == -13


def test_a_notebook_shows_results_with_names_as_text():
    name = "<script>$x$"
    run = train(demos=pd.DataFrame({name: np.arange(20), "action": ["<i>low"] * 10 + ["high"] * 10}))
    for shown in (run, run.tree, explain(run, [3])):
        parser, tags, texts = HTMLParser(), [], []
        parser.handle_starttag, parser.handle_data = lambda tag, _, tags=tags: tags.append(tag), texts.append
        parser.feed(shown._repr_html_())
        assert {"svg", "script", "i"} & set(tags) == {"svg"}
        assert name in "".join(texts)
