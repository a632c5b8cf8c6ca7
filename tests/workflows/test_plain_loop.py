"""Whatever a run reports is what the user's own loop shows."""

import json
import os
import random
import runpy
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from fixtures import habits
from helpers import FIXTURES, TUIL
from hypothesis import given, settings
from hypothesis import strategies as st

import tuil_core
from tuil_core import InputError
from tuil_core.base.seeds import held_out_seeds
from tuil_core.envs import pool

HABITS = FIXTURES / "habits.py"
SMALL = {"algo": "dagger", "iterations": 2, "samples": 200, "validation_episodes": 4, "test_episodes": 60, "jobs": 1}


def train(env, expert=habits.thermostat, **more):
    return tuil_core.train(env=env, expert=expert, **SMALL | more)


def own_loop(env, policy, episodes=60):
    totals = []
    for seed in held_out_seeds(0, episodes).tolist():
        getattr(policy, "reset", lambda: None)()
        observation, total, done, state = env.reset(seed=seed)[0], 0.0, False, None
        while not done:
            action, state = (
                policy.predict(observation, state) if hasattr(policy, "predict") else (policy(observation), 0)
            )
            observation, reward, terminated, truncated, _ = env.step(np.array(action))
            total, done = total + reward, terminated or truncated
        totals.append(total)
    return np.array(totals)


def exported(run):
    tuil_core.export_tree(run, output="policy.py", overwrite=True)
    return runpy.run_path("policy.py")["act"]


def assert_exact(run, env, expert, episodes=60):
    assert run.expert_return == pytest.approx(own_loop(env, expert, episodes).mean(), rel=1e-6)
    assert run.result.score.mean == pytest.approx(own_loop(env, exported(run), episodes).mean(), rel=1e-6)


def assert_alike(score, totals):
    assert abs(score.mean - totals.mean()) <= 4 * np.hypot(score.std, totals.std()) / len(totals) ** 0.5 + 1e-6
    assert 0.4 * totals.std() <= score.std <= 2.5 * totals.std()


def noted(run, words):
    return any(words in note for note in run.notes)


EXPERTS = {
    "plain": lambda env: habits.thermostat,
    "fussy": lambda env: habits.fussy,
    "shaky": lambda env: habits.shaky,
    "hysteresis": lambda env: habits.hysteresis(),
    "timer": lambda env: habits.Timer(),
    "recurrent": lambda env: habits.Recurrent(),
    "peeking": habits.peeking,
}


def one_or_none(*names):
    return st.sampled_from([None, *(getattr(habits, name) for name in names)])


@settings(max_examples=45)
@given(
    mixed=st.tuples(
        one_or_none("SeededOnce", "ModuleDice", "NumpyDice", "PythonDice", "SamplesASpace", "Calendar"),
        one_or_none("Draughty"),
        one_or_none("ClassAir", "ClassClock"),
        one_or_none(
            "TightBox", "Doubles", "DeclaredWhole", "Bare", "Listed", "ExtraAxis", "Cube", "OneBuffer", "Briefed"
        ),
        one_or_none("CallsItem"),
    ),
    expert=st.sampled_from(list(EXPERTS)),
    algo=st.sampled_from(["dagger", "bc", "viper", "auto"]),
)
def test_any_mix_of_habits_matches_the_plain_loop_or_is_refused_with_a_cause(mixed, expert, algo):
    kind = type("Mixed", (*filter(None, mixed), habits.Greenhouse), {})
    try:
        run = train(
            env := kind(),
            EXPERTS[expert](env),
            algo=algo,
            **{"viper": {"samples": 40}, "auto": {"budget": 0}}.get(algo, {}),
        )
    except InputError as refusal:
        assert algo == "viper"
        assert "cannot be restored" in str(refusal) if mixed[0] is habits.Calendar else "memory" in str(refusal)
        return
    random.seed(0), np.random.seed(0)
    if mixed[0] is None and expert not in ("shaky", "hysteresis"):
        assert_exact(run, env := kind(), EXPERTS[expert](env))
    else:
        assert_alike(run.result.expert_score, own_loop(env := kind(), EXPERTS[expert](env)))
        assert_alike(run.result.score, own_loop(kind(), exported(run)))


@pytest.mark.parametrize("name", ["SeededOnce", "ModuleDice", "NumpyDice", "PythonDice", "SamplesASpace"])
def test_a_seed_fixes_a_run_whatever_generator_is_used(name):
    kind = type("Mixed", (getattr(habits, name), habits.Draughty), {})
    first, second = (train(kind, habits.shaky) for _ in range(2))
    assert (first.tree, first.result.score, first.expert_return) == (
        second.tree,
        second.result.score,
        second.expert_return,
    )
    assert first.result.score.std > 10
    assert noted(first, "shares a random generator") == (name != "SeededOnce")


def test_the_callers_own_random_numbers_go_on_where_they_were():
    def draws(work):
        random.seed(1), np.random.seed(1)
        work()
        return random.random(), np.random.rand()

    assert draws(lambda: train(habits.NumpyDice, habits.shaky, algo="aggrevate", samples=20)) == draws(lambda: None)


def test_processes_give_the_same_run(monkeypatch):
    monkeypatch.setattr(pool, "_WORTH_PROCESSES", -1)
    kind = type("Mixed", (habits.NumpyDice, habits.Draughty, habits.Doubles), {})
    alone, spread = (train(kind, f"{HABITS}:shaky", jobs=jobs) for jobs in (1, 2))
    assert (alone.tree, alone.result.score, alone.expert_return) == (
        spread.tree,
        spread.result.score,
        spread.expert_return,
    )
    assert not noted(spread, "one core")


def test_state_in_a_file_keeps_to_one_object_and_one_process(monkeypatch):
    monkeypatch.setattr(pool, "_WORTH_PROCESSES", -1)
    run = train(f"{HABITS}:FileAir", jobs=2, test_episodes=30, iterations=1)
    assert_exact(run, habits.Greenhouse(), habits.thermostat, 30)
    assert noted(run, "one episode at a time")


def test_an_expert_that_differs_in_another_process_stays_in_this_one(monkeypatch):
    monkeypatch.setattr(pool, "_WORTH_PROCESSES", -1)
    Path("mine.py").write_text(
        f"import os\nHERE = os.getpid() == {os.getpid()}\n\ndef act(o):\n    return int(o[0] < 20 and HERE)\n"
    )
    run = train(habits.Greenhouse, "mine.py:act", jobs=2)
    assert_exact(run, habits.Greenhouse(), habits.thermostat)
    assert noted(run, "another process")


def test_what_the_first_check_misses_the_final_one_catches():
    class Settling(habits.Greenhouse):
        """Copies share a bonus for staying on target, which random actions never earn."""

        bonus = [0]

        def step(self, action):
            observation, reward, *rest = super().step(action)
            self.calm = (self.minute > 1) * (getattr(self, "calm", 0) + 1) * (abs(self.air - 20) < 0.76)
            if self.calm > 12:
                self.bonus[0] = self.bonus[0] + 1 if self.calm > 13 else 1
            return observation, reward + (self.calm > 12) * self.bonus[0], *rest

    run = train(Settling)
    assert noted(run, "these figures come from the plain loop")
    assert_exact(run, Settling(), habits.thermostat)


def test_an_expert_that_reads_the_newest_environment_gets_the_one_that_is_played():
    newest = []

    class Registered(habits.Greenhouse):
        def __init__(self):
            newest[:] = [self]

    def expert(observation):
        return int(newest[0].air < 20)

    assert_exact(train(Registered, expert), Registered(), expert)


def test_an_expert_with_memory_labels_the_trees_episodes_in_order():
    run = train("CartPole-v1", expert := habits.Timer(), max_steps=30, test_episodes=5)
    assert noted(run, "frame-stacking")
    for episode in run.episodes:
        expert.reset()
        assert episode.expert_actions.tolist() == list(map(expert, episode.observations))


def test_a_long_episode_is_played_to_its_end_then_and_later():
    run = train(f"{HABITS}:LongDay", f"{HABITS}:thermostat", test_episodes=3, iterations=1, algo="bc")
    assert_exact(run, habits.LongDay(), habits.thermostat, 3)
    assert tuil_core.evaluate(run, 3) == run.result.score
    (debugger := tuil_core.Debugger(run)).play_on(0)
    assert len(debugger.episode) == 1_100


def test_an_endless_episode_is_cut_off_and_that_is_said(monkeypatch):
    monkeypatch.setattr("tuil_core.envs.horizon.ENDLESS", 3_000)
    run = train(habits.Endless, test_episodes=2, iterations=1, algo="bc")
    assert len(run.episodes[0]) == 1_000
    assert noted(run, "--max-steps")


@pytest.mark.parametrize("source", ["CartPole-v1", f"{HABITS}:Greenhouse"])
def test_a_step_limit_among_the_arguments(source):
    assert tuil_core.check(env=source, env_args="max_episode_steps=5").lengths == (5, 5, 5)
    with pytest.raises(InputError, match="max_episode_steps is 5"):
        tuil_core.check(env=source, env_args="max_episode_steps=5", max_steps=6)


def test_a_factorys_own_limit_is_not_outrun():
    assert tuil_core.check(env=lambda: gym.make("MountainCar-v0"), max_steps=300).lengths[2] == 200


@pytest.mark.parametrize(
    "wrapper", [gym.wrappers.NormalizeObservation, gym.wrappers.NormalizeReward, habits.RunningMean]
)
def test_running_statistics_are_refused_by_name(wrapper):
    with pytest.raises(InputError, match=f"{wrapper.__name__} keeps running statistics"):
        train(wrapper(habits.Greenhouse()))


def test_frozen_statistics_are_played_as_they_are():
    env = gym.wrappers.NormalizeObservation(habits.Greenhouse())
    env.obs_rms.mean[:], env.obs_rms.var[:], env.update_running_mean = 20, 9, False
    assert_exact(train(env, expert := lambda observation: int(observation[0] < 0)), env, expert)


def test_values_that_float32_merges_are_refused_only_if_the_expert_needs_them():
    with pytest.raises(InputError, match="float32, which rounds obs_0 to steps of 256"):
        train(habits.Ledger)
    assert noted(train(habits.Ledger, lambda observation: 1), "steps of 256")


@pytest.mark.parametrize("name", ["FourValues", "NoInfo", "NoSeed"])
def test_the_old_interface_is_told_what_to_change(name):
    with pytest.raises(InputError, match=r"old Gym.*Shimmy.*terminated, truncated"):
        train(f"{HABITS}:{name}")


def test_actions_out_of_range_are_clipped_only_where_the_environment_does_so():
    assert_exact(train(habits.Dimmer, habits.proportional), habits.Dimmer(), habits.proportional)
    with pytest.raises(InputError, match="outside the action's range"):
        train(habits.Dimmer(clips=False), habits.proportional)


def test_an_expert_no_better_than_chance_is_pointed_out():
    assert noted(train(habits.Greenhouse, lambda observation: 1), "no better than random")
    assert train(habits.Greenhouse).notes == []


def test_a_module_in_the_working_folder_is_found_again_from_another(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    Path("shed.py").write_text(HABITS.read_text() + "\ngym.register('Shed-v0', Greenhouse)\n")
    run = train("shed:Shed-v0")
    (tmp_path / "elsewhere").mkdir()
    done = subprocess.run(
        [*TUIL, "evaluate", run.name, "--episodes", "60", "--json"], cwd="elsewhere", capture_output=True
    )
    assert json.loads(done.stdout)["mean_return"] == run.result.score.mean


def test_check_reports_what_it_found(tuil):
    code, found, _ = tuil("check", "--env", f"{HABITS}:ClassAir", "--expert", f"{HABITS}:thermostat", "--json")
    assert (code, found["episode_length"]["most"], found["random"]) == (0, 25, ["the start"])
    assert found["expert_return"] == pytest.approx(own_loop(habits.Greenhouse(), habits.thermostat, 25).mean())
    assert found["expert_return"] > found["random_return"]
    assert "replaying" in found["restores"] and "in the object" in found["faster"][0]
    code, text, _ = tuil("check", "--env", "FrozenLake-v1")
    assert code == 0 and "the steps (from self.np_random)" in text and "row (0 to 3)" in text
