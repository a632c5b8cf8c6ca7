"""The default: the tree that is easiest to read among those that keep the expert's return and act like it."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import AGENTS, gym_return

import tuil_core
from tuil_core import InputError
from tuil_core.base.statistics import Score, mean_gap
from tuil_core.runs import Result
from tuil_core.runs.headline import headline
from tuil_core.tree.text import exact
from tuil_core.workflows.debug import pick_size

SHORT = {"env": "CartPole-v1", "max_steps": 150, "samples": 800, "validation_episodes": 30, "test_episodes": 40}


def weigher(observation):
    return int(observation @ [0.05, 0.3, 3.0, 1.0] > 0)


def own_agreement(run, expert):
    """In Gymnasium's own loop, on other episodes than the run's."""
    agreed = []

    def act(observation):
        agreed.append((action := run.tree.predict([observation])[0]) == expert(observation))
        return action

    env = gym.make("CartPole-v1", max_episode_steps=150)
    assert [gym_return(env, act, seed) for seed in range(2**30, 2**30 + 8)] == [150] * 8
    return np.mean(agreed)


@pytest.fixture(scope="module")
def weighed(shared_home):
    return tuil_core.train(**SHORT, expert=weigher, out=shared_home / "weighed")


def test_a_linear_expert_becomes_one_short_sum_in_its_own_units(weighed):
    test = weighed.tree.nodes[0]
    assert (len(weighed.tree), test.terms[0]) == (3, (3, 1.0))
    assert dict(test.terms)[2] == pytest.approx(3, rel=0.1)
    assert all(len(exact(weight).replace(".", "").strip("-0")) <= 3 for _, weight in test.terms)
    assert own_agreement(weighed, weigher) == pytest.approx(weighed.result.own_fidelity, abs=0.02)
    assert weighed.result.own_fidelity > 0.97


def test_single_features_are_chosen_where_they_suffice():
    def stepwise(observation):
        return int(observation[3] > (-0.3 if observation[2] > 0 else 0.3))

    run = tuil_core.train(**SHORT, expert=stepwise)
    assert (len(run.tree), run.terms) == (7, 3)
    assert own_agreement(run, stepwise) > 0.97


@pytest.mark.parametrize(
    ("limit", "holds"),
    [
        ({"splits": "axis"}, lambda tree: all(test.feature is not None for _, test in tree.tests())),
        ({"max_terms": 2}, lambda tree: all(len(test.terms) <= 2 for _, test in tree.tests())),
        ({"max_terms": 2, "objective": "return"}, lambda tree: all(len(test.terms) <= 2 for _, test in tree.tests())),
        ({"splits": "axis", "max_nodes": 6}, lambda tree: len(tree) <= 5),
        ({"splits": "axis", "max_depth": 2}, lambda tree: tree.depth <= 2),
        ({"max_nodes": 1}, lambda tree: len(tree) == 1),
    ],
)
def test_limits_bind_every_round(limit, holds):
    run = tuil_core.train(**SHORT | {"max_steps": 40}, expert=weigher, iterations=4, budget=3e5, **limit)
    assert all(holds(round_.tree) for round_ in run.rounds)


def test_where_the_aims_conflict_the_return_is_kept_and_that_is_said():
    class Tightrope(gym.Env):
        """Only the narrow middle matters. Elsewhere, the expert's habit is worth nothing."""

        observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.place = self.np_random.random(1, dtype=np.float32)
            return self.place, {}

        def step(self, action):
            return self.place, float(action == 1 or not 0.4 < self.place[0] < 0.6), True, False, {}

    run = tuil_core.train(env=Tightrope, expert=lambda seen: int(0.4 < seen[0] < 0.6), max_nodes=1, budget=2e4, jobs=1)
    assert (run.result.score.mean, run.result.fidelity) == (1, pytest.approx(0.2, abs=0.15))
    assert "by another strategy" in run.verdict and "return came first" in run.verdict


def test_the_fidelity_objective_learns_on_the_trees_own_states():
    run = tuil_core.train(**SHORT, expert=weigher, objective="fidelity", max_nodes=15, iterations=6)
    assert run.rounds[-1].samples > 4 * SHORT["samples"]
    assert own_agreement(run, weigher) == pytest.approx(run.result.own_fidelity, abs=0.04)
    assert run.result.own_fidelity > 0.8


def test_the_frontier_has_both_figures_and_any_point_can_be_picked(tuil):
    run = tuil_core.train(**SHORT, expert=f"{AGENTS}:balance", splits="axis", iterations=4)
    smallest, *_, largest = points = tuil("frontier", run.name, "--json")[1]["points"]
    assert smallest["own_fidelity"] < largest["own_fidelity"]
    assert [point["terms"] for point in points] == [point["nodes"] // 2 for point in points]
    assert "agree" in tuil("frontier", run.name)[1]
    assert pick_size(run, smallest["nodes"]).result.fidelity == smallest["fidelity"]


def test_every_result_opens_with_the_same_verdict(weighed, tuil):
    verdict = weighed.verdict
    assert verdict.startswith("Keeps the agent's return (150.0 against 150.0) and acts like it in")
    assert tuil("show", weighed.path)[1].splitlines()[1] == verdict
    summary = tuil("show", weighed.path, "--json")[1]
    assert (summary["verdict"], summary["terms"]) == (verdict, len(weighed.tree.nodes[0].terms))
    assert summary["costly_disagreement"] <= 1 - summary["own_fidelity"]
    assert verdict.split("'s")[1] in weighed._repr_html_()
    report = tuil_core.compare(["bc"], 1, **SHORT, expert=f"{AGENTS}:balance", iterations=1, jobs=1)
    report.save("report.md")
    assert tuil_core.load_run(report.rows[0].typical_run).verdict in open("report.md").read()  # noqa: SIM115


@pytest.mark.parametrize(
    ("earned", "agreements", "words"),
    [
        (243, (0.97, 0.903), "Keeps the agent's return (243.0 against 242.0) and acts like it in 9 of 10 states."),
        (243, (0.51, 0.99), "by another strategy, and agrees in only 51 of 100 states: do not read it as an"),
        (243, (0.8, 0.75), "but acts like it in only 75 of 100 states: read it as a rough sketch"),
        (200, (0.95, 0.95), "Earns less than the agent (200.0 against 242.0) but acts like it in 95 of 100"),
        (236, (1, 1), "Is within luck of the agent's return (236.0 against 242.0) and acts like it in every state"),
        (270, (0.3, 0.3), "Earns more than the agent (270.0 against 242.0) by another strategy"),
    ],
)
def test_the_verdict_follows_the_figures(earned, agreements, words):
    ours, theirs = (Score(mean, 30, 100, 0, 300) for mean in (earned, 242))
    assert words in headline(Result(1, 3, 3, 1, 0, 0, 0, 0, ours, theirs, *agreements))


def test_further_episodes_count_only_where_luck_is_not_shared():
    luck, noise = np.random.default_rng(0).normal(size=(2, 2_000))
    assert mean_gap(50 * luck + 1, 50 * luck[:20]) == pytest.approx(1)
    assert mean_gap(np.full(20, 7.0), noise) == pytest.approx(7 - noise.mean())


def test_both_needs_an_expert():
    with pytest.raises(InputError, match="needs an expert"):
        tuil_core.train(demos="log.csv", objective="both")
