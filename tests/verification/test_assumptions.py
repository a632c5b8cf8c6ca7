"""A proof assumes only what held in every state that was seen, and never leans on rounding."""

import gymnasium as gym
import numpy as np
import pytest
from fixtures import habits
from helpers import on, planted

from tuil_core import verify
from tuil_core.tree import Leaf

HEATS_WHEN_COLD = (on(0, 10), Leaf(1), Leaf(0))


def test_a_bound_that_a_real_state_breaks_is_dropped():
    run = planted(habits.TightBox, *HEATS_WHEN_COLD)
    (found,) = verify(run, "always action_0")
    assert found.status == "refuted" and found.state[0] <= 10
    assert any("left the declared range of obs_0" in note for note in run.notes)


def test_a_bound_that_holds_is_stated_with_the_verdict():
    (found,) = verify(planted(habits.Greenhouse, on(0, -50), Leaf(1), Leaf(0)), "always action_0")
    assert found.status == "proved"
    assert "assumes -40 ≤ obs_0 ≤ 80" in " ".join(found.notes).replace("−", "-")


def test_a_bound_that_only_the_trees_own_episodes_break_is_dropped():
    class Mild(habits.Greenhouse):
        observation_space = gym.spaces.Box(-8, 48, (1,))

    run = planted(Mild, on(0, -9), Leaf(1), Leaf(0), test_episodes=100)
    assert verify(run, "always action_0")[0].status == "refuted"


@pytest.mark.parametrize("offset", [1, 20, 100])
def test_a_rule_on_large_numbers_is_not_proved_by_rounding(offset):
    run = planted(habits.Ledger, on(0, 3e9), Leaf(1), Leaf(0))
    assert run.tree.predict(np.array([[3e9 + offset + 0.5]])) == 1  # so the first rule is false
    assert verify(run, f"when obs_0 > {3_000_000_000 + offset} then action_0")[0].status != "proved"
    assert verify(run, f"when obs_0 > {3_000_001_000 + offset} then action_0")[0].status == "proved"
