import copy
import csv
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import AGENTS, ENVS, POLE, QUICK, gym_return, posed
from scipy.stats import chisquare

import tuil_core
from tuil_core import InputError, Settings, WorkError
from tuil_core.algorithms.common import RollIn, costs_to_go
from tuil_core.base.seeds import held_out_seeds, training_seeds, validation_seeds
from tuil_core.base.usercode import load_object
from tuil_core.envs import pool
from tuil_core.runs.events import RoundFinished
from tuil_core.tree import Leaf, Tree

CLASSIC = ["bc", "dagger", "aggrevate", "viper", "gail", "hybrid"]
CORRIDOR = {"env": f"{ENVS}:Corridor", "expert": f"{AGENTS}:steer", **QUICK}


@pytest.mark.parametrize("algo", CLASSIC)
def test_each_algorithm_learns_and_a_seed_fixes_its_tree(algo):
    settings = {
        "env": "MountainCar-v0",
        "expert": f"{AGENTS}:pump",
        "algo": algo,
        "max_nodes": 3,
        **QUICK,
        "samples": 60,
    }
    first, second = tuil_core.train(**settings), tuil_core.train(**settings)
    assert first.tree == second.tree
    assert first.result.score.mean > -140
    assert {leaf.action for _, leaf in first.tree.leaves()} == {0, 2}


@pytest.mark.parametrize("algo", [*CLASSIC, "auto"])
def test_each_algorithm_runs_through_the_adapter(algo):
    run = tuil_core.train(**CORRIDOR, algo=algo, budget=5_000 if algo == "auto" else None, max_nodes=9, jobs=1)
    assert run.result.score.mean >= run.result.expert_score.mean - 0.5


@pytest.mark.parametrize("algo", [*CLASSIC, "auto"])
def test_continuous_actions(algo):
    settings = {"env": "Pendulum-v1", "expert": f"{AGENTS}:swing", "max_steps": 30, "max_nodes": 7, **QUICK}
    run = tuil_core.train(**settings, algo=algo, budget=2e5 if algo == "auto" else None)
    actions = run.tree.predict(run.sample.observations)
    assert actions.shape[1:] == (1,)
    assert np.abs(actions).max() <= 2
    assert algo in ("auto", "aggrevate") or run.result.fidelity > 0.8


def test_the_reported_return_is_gymnasiums_on_unseen_episodes(pole_run):
    env, result = gym.make("CartPole-v1"), pole_run.result
    returns = [
        gym_return(env, lambda seen: int(pole_run.tree.predict([seen])[0]), seed) for seed in held_out_seeds(0, 50)
    ]
    assert (result.score.mean, result.score.std) == pytest.approx((np.mean(returns), np.std(returns, ddof=1)))
    assert result.samples == 4 * 800
    assert result.expert_queries < 32 * 500 + 4 * 800 + 1
    assert tuil_core.evaluate(pole_run, 50).mean == result.score.mean


def test_costs_to_go_are_those_of_real_rollouts():
    problem = posed(**POLE | {"env": f"{ENVS}:wrapped_pole"}, algo="aggrevate")
    problem.sampler.episode_length = 1
    seeds = training_seeds(copy.deepcopy(problem.seeds.rng), 10)
    measured, expert = (
        costs_to_go(problem, RollIn(Tree(problem.family.schema, (Leaf(0),))), 10, 1),
        load_object(AGENTS, "balance", ""),
    )
    for seed, observation, costs in zip(seeds, measured.observations, measured.costs, strict=True):
        for action in (0, 1):
            env = gym.make("CartPole-v1", max_episode_steps=60)
            seen = env.reset(seed=int(seed))[0]
            while (seen != observation).any():
                seen = env.step(0)[0]
            total, done, choice = 0, False, action
            while not done:
                seen, reward, ended, cut, _ = env.step(choice)
                total, done, choice = total + reward, ended or cut, expert(seen)
            assert costs[action] == -total


def test_the_measured_states_are_uniform_within_each_episode():
    problem = posed(**POLE | {"expert": lambda seen: 0, "max_steps": 80})
    problem.simulator.advance = lambda state, actions: (state + 1, 1.0, np.zeros(len(actions), dtype=bool))
    problem.sampler.episode_length = 80
    measured = costs_to_go(problem, RollIn(problem.expert), 2_001, 1)
    steps = measured.observations[:, 0].round()
    assert len(steps) == 2_001
    assert (measured.costs == (steps - 80)[:, None]).all()
    assert chisquare(np.bincount(steps.astype(int), minlength=80)).pvalue > 0.01


@pytest.mark.parametrize("algo", ["dagger", "aggrevate", "gail"])
def test_validation_is_the_trees_alone_even_in_a_shared_batch(algo):
    run = tuil_core.train(**POLE, algo=algo, beta=None if algo == "gail" else 0.9)
    env, seeds = gym.make("CartPole-v1", max_episode_steps=100), validation_seeds(0, run.settings.validation_episodes)
    for round_ in run.rounds:
        act = lambda seen, tree=round_.tree: int(tree.predict([seen])[0])  # noqa: E731
        assert round_.returns.tolist() == [gym_return(env, act, seed) for seed in seeds]


def test_viper_weighs_states_by_the_experts_values():
    table = np.random.default_rng(0).normal(size=(16, 4))
    sample = tuil_core.train(env="FrozenLake-v1", expert=table, algo="viper", **QUICK).sample
    assert sample.weights == pytest.approx(np.ptp(table, axis=1)[(sample.observations @ [4, 1]).astype(int)])


def test_gail_does_not_balance_when_shown_only_falling():
    tuil_core.record("left.csv", 20, env="CartPole-v1", expert=lambda seen: 0)
    run = tuil_core.train(env="CartPole-v1", demos="left.csv", algo="gail", iterations=4, samples=500, test_episodes=50)
    assert {row["action"] for row in csv.DictReader(Path("left.csv").read_text().splitlines())} == {"push_left"}
    assert run.result.score.mean < 15


def test_gail_asks_the_expert_about_the_trees_states_only_when_told_to():
    tuil_core.record("shown.csv", 2, env="CartPole-v1", expert=POLE["expert"], max_steps=50)
    for demos in (None, "shown.csv"):
        given = POLE | {"algo": "gail", "demos": demos, "expert": None if demos else POLE["expert"]}
        assert len({round_.samples for round_ in tuil_core.train(**given).rounds}) == 1
    rounds = tuil_core.train(**POLE, algo="gail", query_expert=True).rounds
    assert [round_.samples for round_ in rounds] == [QUICK["samples"] * round_.number for round_ in rounds]


def test_gail_gets_the_labels_of_an_expert_with_memory_in_order():
    """The expert's action is the parity of its own count of steps, which is the step's."""

    class Counter:
        def reset(self):
            self.steps = -1

        def __call__(self, observation):
            self.steps += 1
            return self.steps % 2

    run = tuil_core.train(**QUICK, env=f"{ENVS}:Bridge", expert=Counter(), algo="gail", query_expert=True)
    asked = run.sample.take(slice(run.result.samples))
    assert (asked.labels == asked.observations[:, 0] % 2).all()


def test_limits_and_pruning_bound_the_tree():
    loose = tuil_core.train(**POLE, algo="bc", max_nodes=99)
    assert tuil_core.train(**POLE, algo="bc", max_depth=2).tree.depth == 2 < loose.tree.depth
    assert len(tuil_core.train(**POLE, algo="bc", ccp_alpha=0.03).tree) < len(loose.tree)
    assert len(tuil_core.train(**POLE, algo="bc", ccp_alpha="auto").tree) < len(loose.tree)


def test_the_tree_does_not_depend_on_the_cores(monkeypatch):
    monkeypatch.setattr(pool, "_WORTH_PROCESSES", -1)
    settings = {**POLE, "env": f"{ENVS}:wrapped_pole", "algo": "aggrevate", "samples": 60, "validation_episodes": 30}
    alone, pooled = (tuil_core.train(**settings, jobs=jobs) for jobs in (1, 2))
    assert [r.tree for r in alone.rounds] == [r.tree for r in pooled.rounds]
    assert alone.result.env_steps == pooled.result.env_steps


def test_closing_the_stream_keeps_the_best_tree():
    events = tuil_core.train_events(Settings.parse({**POLE, "algo": "dagger", "iterations": 50}))
    first = next(event for event in events if isinstance(event, RoundFinished))
    events.close()
    run = tuil_core.load_run("latest")
    assert (run.status, run.tree, run.result.score.episodes) == ("interrupted", first.round.tree, 6)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({**POLE, "expert": f"{AGENTS}:raises"}, r"expert agents.py:raises raised RuntimeError.* at step \d"),
        ({**POLE, "expert": f"{AGENTS}:illegal"}, r"illegal action 5 at step \d"),
        ({**POLE, "expert": f"{AGENTS}:not_a_number"}, "illegal action nan at step 0"),
        ({**CORRIDOR, "env_args": "fault=raise"}, "environment Corridor raised RuntimeError.* at step 1"),
        ({**CORRIDOR, "env_args": "fault=hole"}, "environment Corridor returned place = nan at step 1"),
    ],
)
def test_a_fault_names_its_source_and_its_step(settings, words):
    with pytest.raises(WorkError, match=words):
        tuil_core.train(**settings, algo="dagger")
    assert tuil_core.list_runs() == []


def test_aggrevate_refuses_a_state_that_cannot_be_restored():
    with pytest.raises(InputError, match="cannot be restored"):
        tuil_core.train(**CORRIDOR | {"env": f"{ENVS}:Unrepeatable"}, algo="aggrevate")


@pytest.mark.parametrize(
    ("algo", "name", "value"),
    [
        ("bc", "beta", 0),
        ("dagger", "budget", 9),
        (None, "ccp_alpha", 0.1),
        ("viper", "expert_bias", 0),
        ("dagger", "query_expert", False),
        ("gail", "cost_rollouts", 2),
        ("auto", "preset", "paper"),
    ],
)
def test_a_setting_that_does_not_apply_is_refused_by_name(algo, name, value):
    with pytest.raises(InputError, match=f"--{name.replace('_', '-')} does not apply to {algo or 'auto'}"):
        tuil_core.train(**POLE, algo=algo, **{name: value})


def test_a_run_reports_the_labels_that_its_costs_changed(tuil):
    def spin(seen):
        return int(seen[3] > 0)

    run = tuil_core.train(**POLE | {"expert": spin, "max_steps": 300}, algo="aggrevate")
    changed = np.mean(run.sample.labels != [spin(seen) for seen in run.sample.observations])
    assert run.rounds[-1].changed_labels == pytest.approx(changed)
    assert 0 < (share := run.result.changed_labels) == run.rounds[run.result.round - 1].changed_labels
    assert tuil("show", "latest", "--json")[1]["changed_labels"] == share
    assert f"{share:.1%} changed" in tuil("show", "latest")[1]
