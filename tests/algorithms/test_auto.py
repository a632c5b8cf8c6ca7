"""The search on return."""

import numpy as np
import pytest
from helpers import AGENTS
from helpers import POLE as QUICK_POLE

import tuil_core
from tuil_core.algorithms.common.objective import smallest_not_worse
from tuil_core.tree.text import exact
from tuil_core.workflows.debug import pick_size

CAR = {"env": "MountainCar-v0", "expert": f"{AGENTS}:pump", "iterations": 2, "samples": 300, "test_episodes": 100}
CAR, POLE = CAR | {"objective": "return"}, QUICK_POLE | {"objective": "return"}


def test_it_finds_the_shortest_path_with_five_nodes(cliff_run):
    assert (cliff_run.result.score.mean, len(cliff_run.tree)) == (-13, 5)


def test_search_beats_the_expert_whatever_the_cores():
    alone, pooled = (tuil_core.train(**CAR, max_nodes=7, budget=3e7, jobs=jobs) for jobs in (1, 2))
    assert alone.tree == pooled.tree
    assert alone.result.score.mean > alone.result.expert_score.interval[1] + 2
    assert all(len(exact(test.threshold).strip("-0.")) <= 5 for _, test in alone.tree.tests())


def test_without_a_size_it_keeps_the_smallest_that_is_not_worse():
    run = tuil_core.train(**POLE, budget=4e6)
    assert run.result.score.mean == 100
    assert len(run.tree) <= 5
    smallest = run.frontier[0]
    picked = pick_size(run, smallest.nodes)
    assert (picked.parent, len(picked.tree), picked.result.score.mean) == (
        run.name,
        smallest.nodes,
        smallest.score.mean,
    )


def test_an_oblique_stump_balances_with_few_terms():
    run = tuil_core.train(**POLE | {"max_steps": 300}, max_nodes=3, splits="oblique", budget=5e6)
    assert run.result.score.mean == 300
    assert len(run.tree.nodes[0].terms) <= 3


def test_limits_hold_through_the_search():
    run = tuil_core.train(**CAR, max_depth=2, max_nodes=6, budget=5e6)
    assert all(round_.tree.depth <= 2 and len(round_.tree) <= 5 for round_ in run.rounds)


@pytest.mark.parametrize("limit", [{"max_nodes": 2}, {"max_depth": 0}])
def test_room_for_only_a_leaf(limit):
    assert len(tuil_core.train(**CAR, **limit, budget=5e5).tree) == 1


def test_the_faithful_tree_agrees_more_than_the_earning_one():
    earning, faithful = (
        tuil_core.train(**CAR | {"objective": goal}, max_nodes=7, budget=1e7) for goal in ("return", "fidelity")
    )
    assert faithful.result.fidelity > 0.99 > earning.result.fidelity


def test_a_time_limit_ends_an_endless_budget():
    assert tuil_core.train(**CAR, budget=1e13, time_limit=1, jobs=1).status == "finished"


def test_the_paired_test_sees_through_shared_luck():
    luck, noise = np.random.default_rng(0).normal(size=(2, 400))
    assert smallest_not_worse([3, 9], np.array([50 * luck - 1 + noise / 10, 50 * luck]), 1.645) == 1
    assert smallest_not_worse([3, 9], np.array([50 * luck - 0.01 + noise - noise.mean(), 50 * luck]), 1.645) == 0
