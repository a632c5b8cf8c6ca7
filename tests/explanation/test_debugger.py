import gymnasium as gym
import numpy as np
import pytest
from helpers import BALANCER, ENVS, gym_return, on, plain_schema, planted
from sklearn.tree import DecisionTreeClassifier

import tuil_core
from tuil_core import Debugger, InputError, explain
from tuil_core.base.dataset import Dataset
from tuil_core.explanation.insight import Insight
from tuil_core.fitting.cart import from_estimator
from tuil_core.tree import Leaf, Tree


def test_why_and_why_not():
    found = explain(planted("CartPole-v1", *BALANCER), "0, 0, 0.004, 9")
    assert (
        found.sentence == "The tree chooses push_right because pole_angular_velocity > -0.31 and pole_angle > -0.016."
    )
    assert [reason.margin for reason in found.reasons] == pytest.approx([9.31, 0.02])
    assert found.why_not().changes == [("pole_angle", "0.004", "-0.016")]
    assert found.outside == ["pole_angular_velocity"]


def test_why_not_turns_an_angle_whole():
    other = explain(planted("Acrobot-v1", on(1, 0.6), Leaf(0), Leaf(2), max_steps=20), [1, 0, 1, 0, 0, 0]).why_not()
    assert other.state[:2] == pytest.approx([0.8, 0.6], abs=1e-3)
    assert [name for name, *_ in other.changes] == ["shoulder_angle"]


def test_impurity_is_scikit_learns():
    rows = np.random.default_rng(0).normal(size=(500, 3)).astype(np.float32)
    labels = np.where(rows[:, 0] > 0, 2, np.where(rows[:, 1] > 0.5, 0, -1))
    model = DecisionTreeClassifier(criterion="entropy").fit(rows, labels)
    insight = Insight(from_estimator(model, plain_schema()), Dataset.unweighted(rows, labels))
    assert insight.uncertainty == pytest.approx(model.tree_.impurity)
    histogram = insight.histogram(0, 20)
    assert histogram.counts[: histogram.cut].sum() == (rows[:, 0] <= 0).sum()


def test_importance_counts_a_root_that_gains_nothing_by_itself():
    rows = np.random.default_rng(0).normal(size=(2_000, 3)).astype(np.float32)
    tree = Tree(plain_schema(), (on(0, 0), on(1, 0), Leaf(0), Leaf(2), on(1, 0), Leaf(2), Leaf(0)))
    assert Insight(tree, Dataset.unweighted(rows, tree.act(rows))).importance == pytest.approx([0.5, 0.5, 0], abs=0.03)


def test_breakpoints_stop_at_the_first_such_step(pole_run):
    debugger = Debugger(pole_run)
    episode, leaf = debugger.episode, int(debugger.leaves[-1])
    hits = {
        leaf: [leaf in pole_run.tree.path(state) for state in episode.observations],
        "change": [False, *(episode.actions[1:] != episode.actions[:-1])],
        "disagree": list(episode.actions != episode.expert_actions),
    }
    for condition, steps in hits.items():
        debugger.go(2)
        assert debugger.run_until(condition)
        assert debugger.step == steps.index(True, 3)
    debugger.go(10**6)
    assert not debugger.run_until("change")


def test_the_ranked_episodes_are_in_order(pole_run):
    debugger, totals = Debugger(pole_run), []
    debugger.set_threshold(0, 0.2)
    for rank in ("worst", "median", "best"):
        debugger.load_rank(rank)
        totals.append(debugger.episode.total)
    assert totals == np.sort(debugger.validator.returns(debugger.tree))[[0, 50, 99]].tolist()


@pytest.mark.parametrize("env", ["CartPole-v1", "FrozenLake-v1", "LunarLander-v3"])
def test_a_forced_action_plays_on_as_gymnasium_would(env):
    run = planted(env, on(1, 0), Leaf(1), Leaf(0), validation_episodes=3, max_steps=80)
    debugger = Debugger(run)
    debugger.load_seed(5)
    before, steps = debugger.episode, iter(range(999))
    debugger.go(1)
    forced = 1 - int(before.actions[1])
    debugger.play_on(forced)
    expected = gym_return(
        gym.make(env), lambda seen: forced if next(steps) == 1 else int(run.tree.predict([seen])[0]), 5, 80
    )
    assert debugger.episode.total == pytest.approx(expected)
    debugger.drop_branch()
    assert debugger.episode is before


def test_a_supposed_state_plays_on_and_branches_again():
    debugger = Debugger(planted("CartPole-v1", *BALANCER))
    debugger.go(10)
    debugger.suppose([0, 0, 0.2, 3])
    debugger.play_on()
    assert (len(debugger.episode), debugger.take.original.episode.total) == (11, 500)
    debugger.suppose([0, 0, 0.05, 0])
    debugger.play_on()
    debugger.go(12)
    debugger.play_on("push_left")
    assert debugger.episode.observations[10, 2] == np.float32(0.05)
    assert debugger.episode.actions[12] == 0


def test_edits_undo_and_save_as_a_new_run(pole_run):
    debugger = Debugger(pole_run)
    debugger.prune(0)
    assert len(debugger.tree) == 1
    assert debugger.merit(debugger.tree) < 15 < debugger.merit(pole_run.tree)
    assert debugger.undo()
    assert debugger.tree == pole_run.tree
    debugger.nudge(0, 1)
    saved = debugger.save()
    assert (saved.parent, saved.tree) == (pole_run.name, debugger.tree)
    assert saved.tree.nodes[0].threshold > tuil_core.load_run(pole_run.path).tree.nodes[0].threshold
    with pytest.raises(InputError):
        debugger.set_action(0, 7)


def test_an_environment_without_a_scene_draws_itself():
    run = planted(f"{ENVS}:Corridor", Leaf(7))
    episode = run.episodes[1]
    assert [frame.index("@") for frame in Debugger(run).frames(episode)] == episode.observations[
        :, run.schema.names.index("place")
    ].tolist()
