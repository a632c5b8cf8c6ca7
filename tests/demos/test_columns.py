"""What the columns of a log are taken for."""

import numpy as np
import pandas as pd
import pytest
from logbook import POLE, assert_pole, exported, pole, read, spread, steady, transitions

import tuil_core
from tuil_core import InputError

ROWS = np.arange(240)
X, Y = np.random.default_rng(0).random((2, 240))


def state_and_action():
    return spread(pole()["obs"]) | {"action": pole()["action"]}


@pytest.mark.parametrize(
    "names",
    [
        ["Cart Position", "Cart Velocity", "Pole Angle", "Pole Angular Velocity"],
        ["cartPosition", "CART-VELOCITY", "poleangle", "obs.pole_angular_velocity"],
        ["cart position (m)", "cart_velocity_mps", "pole angle [rad]", "pole angular velocity / rad s^-1"],
        ["obs_0", "obs_1", "obs_2", "obs_3"],
        ["x1", "x2", "x3", "x4"],
    ],
)
def test_features_are_found_in_any_order_and_spelling(names):
    table = pd.DataFrame(spread(pole()["obs"], names) | {"Action": pole()["action"]})
    assert_pole(read(table.iloc[:, [2, 4, 0, 3, 1]], "CartPole-v1"))


def test_another_unit_is_converted():
    table = state_and_action()
    table |= {"pole angle (°)": np.degrees(table.pop("pole_angle")), "cart_position_cm": 100 * table.pop(POLE[0])}
    assert_pole(read(table, "CartPole-v1"), 1e-7)


@pytest.mark.parametrize("names", [["obs_0", "obs_1", "pole_angle", "obs_3"], ["x", "x_dot", "theta", "theta_dot"]])
def test_names_with_another_meaning_are_not_taken_in_order(names):
    with pytest.raises(InputError, match="needs cart_position") as caught:
        read(spread(pole()["obs"], names) | {"action": pole()["action"]}, "CartPole-v1")
    assert "--feature-names" in caught.value.hint


@pytest.mark.parametrize("later", ["next_{}", "{}_next", "{}'", "{}(t+1)", "new {}", "{}_2", "n{}", "{}_out"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_the_next_state_is_no_feature(later, shuffled):
    after = spread(pole()["next_obs"], map(later.format, POLE))
    table = pd.DataFrame(state_and_action() | {"reward": pole()["reward"]} | after)
    found = read(table.sample(frac=1, random_state=0) if shuffled else table)
    assert list(found.schema.names) == POLE
    assert f"{', '.join(after)} (the next state)" in found.notes[1]


@pytest.mark.parametrize(
    "header", ["s{} a r s{}_next d", "obs_{} act rew next_obs_{} terminal", "prev_obs_{} action Reward obs_{} is_final"]
)
def test_a_transition_is_read_without_an_episode_column(header):
    now, action, reward, later, done = header.split()
    log, names = pole(), [[stem.format(index) for index in range(4)] for stem in (now, later)]
    table = spread(log["obs"], names[0]) | {action: log["action"], reward: X}
    found = read(table | spread(log["next_obs"], names[1]) | {done: log["done"]})
    assert_pole(found)
    assert found.episodes.tolist() == log["episode"].tolist()
    assert found.rewards == pytest.approx(X)


def test_a_goal_beside_the_state_is_a_feature():
    table = {"x": X, "x_goal": Y, "action": 1 * (X < Y), "reward": -abs(X - Y)}
    assert read(table).schema.names == ("x", "x_goal")


BOOKKEEPING = {
    "time": pd.date_range("2026-05-01", periods=240, freq="s", tz="UTC"),
    "day": pd.date_range("2026-05-01", periods=240).strftime("%d/%m/%Y"),
    "Time (s)": ROWS % 40 * 0.02,
    "received": 1_800_000_000_000 + 20 * ROWS,
    "row_id": ROWS[::-1],
    "Unnamed: 0": ROWS,
    "token": [f"x{row * 7919:x}" for row in ROWS],
    "step": ROWS % 40,
}


@pytest.mark.parametrize("name", BOOKKEEPING)
def test_timestamps_and_ids_are_left_out_with_a_reason(name):
    found = read({name: BOOKKEEPING[name]} | state_and_action())
    assert_pole(found)
    assert found.notes[1].startswith(f"Left out: {name} (")


@pytest.mark.parametrize(
    ("name", "values"),
    [("step", ROWS % 40), ("step", ROWS), ("step", Y), ("time", Y), ("r", Y), ("id", ROWS % 3), ("time_left", -ROWS)],
)
def test_a_feature_may_have_a_bookkeepers_name(name, values):
    assert read({"x": X, name: values, "action": 1 * (values > np.median(values))}).schema.names == ("x", name)


def test_a_late_step_that_only_marks_the_better_policy_is_no_feature():
    policies = (steady, range(4)), (lambda state: 1 - steady(state), range(4, 200))
    logs = [transitions("CartPole-v1", *policy) for policy in policies]
    frames = [spread(log["obs"]) | {name: log[name] for name in ("episode", "step", "action")} for log in logs]
    assert list(read(pd.concat(map(pd.DataFrame, frames))).schema.names) == POLE


@pytest.mark.parametrize(
    "table",
    [
        {"x": X, "action": 1 * (X > 0.5), "score": Y},
        {"x": X, "discount": Y, "action": 1 * (Y > 0.5), "reward": X},
    ],
)
def test_a_doubtful_column_is_settled_by_a_flag(table):
    (name,) = set(table) & {"score", "discount"}
    with pytest.raises(InputError, match=f"{name} may be known only after the action"):
        read(table)
    assert read(table, ignore=(name,)).schema.names == ("x",)
    assert read(table, features=(name, "x")).schema.names == (name, "x")


def test_a_run_says_which_columns_it_used(tuil):
    pd.DataFrame({"id": ROWS, "x": X, "y": Y, "action": X > 0.5, "reward": Y}).to_csv("log.csv", index=False)
    assert tuil("train", "--demos", "log.csv", "--ignore", "Y", "--json")[1]["notes"] == [
        "Features: x. Action: action.",
        "Left out: id (a row id); y (by --ignore); reward (the reward).",
    ]


@pytest.mark.parametrize(("env", "width", "usual", "odd"), [("Pendulum-v1", 3, 1.5, -2.1), ("CartPole-v1", 4, 1, 2)])
def test_an_action_that_the_environment_lacks_is_refused_with_its_line(env, width, usual, odd):
    table = {f"obs_{index}": X for index in range(width)} | {"action": np.where(ROWS == 7, odd, usual)}
    with pytest.raises(InputError, match=f"line 9: the column action holds {odd}"):
        read(table, env)


def test_many_whole_numbers_need_an_action_type():
    table = pd.DataFrame({"x": X, "action": np.rint(100 * X).astype(int)})
    with pytest.raises(InputError) as caught:
        tuil_core.train(demos=table)
    assert "--action-type continuous" in caught.value.hint
    assert abs(tuil_core.train(demos=table, action_type="continuous").tree.predict([[0.4]])[0, 0] - 40) < 5
    assert read(table, action_type="discrete").schema.actions.values == tuple(sorted(set(table.action)))


@pytest.mark.parametrize("labels", [("R", "r"), ("NA", "None"), ("Up", "up"), ("=1+1", "-"), (-1, 1)])
def test_labels_come_back_as_they_were(labels):
    pd.DataFrame({"R": Y, "r": X, "action": np.take(labels, X > 0.5)}).to_csv("log.csv", index=False)
    act = exported(tuil_core.train(demos="log.csv"))["act"]
    assert (act([0.9, 0.1]), act([0.1, 0.9])) == labels


@pytest.mark.parametrize("values", [1e6 + ROWS % 80 / 100, 2**27 + ROWS % 80, 2**60 + ROWS % 80])
def test_values_that_float32_merges_are_refused_where_they_decide(values):
    with pytest.raises(InputError, match="in the column balance, and float32 cannot"):
        read({"balance": values, "x": X, "action": 1 * (ROWS % 80 > 41)})
    assert read({"balance": values, "x": X, "action": 1 * (X > 0.5)}).schema.names == ("balance", "x")


def test_a_timestamp_that_decides_is_pointed_out_and_never_rounded():
    table = {"timestamp": 1_800_000_000 + ROWS, "x": X, "action": 1 * (ROWS > 100)}
    assert "The actions change with timestamp" in read(table).notes[-1]
    with pytest.raises(InputError, match="tell 1800000100 from 1800000101"):
        read(table, features=("timestamp",))
