import numpy as np
import pytest
from helpers import edge_states, on, parity_tree, plain_schema, random_tree, walk
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from tuil_core import InputError
from tuil_core.fitting.cart import Cart
from tuil_core.fitting.data import Dataset
from tuil_core.fitting.tao import refine, total_loss
from tuil_core.scores import Score
from tuil_core.tree import Leaf, Tree
from tuil_core.tree.text import apart, live_predicate

trees = st.builds(random_tree, st.just(plain_schema()), st.integers(0, 30), st.integers(0, 999), st.booleans())
floats = st.floats(width=32, allow_nan=False, allow_infinity=False)


def fit(rows, labels, weights=None, **limits):
    rows = np.array(rows, dtype=np.float32).reshape(len(labels), -1)
    data = Dataset(rows, np.array(labels), np.ones(len(labels)) if weights is None else np.array(weights, dtype=float))
    return Cart(plain_schema("xyz"[: rows.shape[1]]), **limits).fit(data)


@given(trees)
def test_a_batch_follows_the_comparison_rule(tree):
    states = edge_states(tree)
    assert tree.predict(states).tolist() == [walk(tree, state) for state in states]


@given(trees)
def test_simplifying_and_saving_keep_every_action(tree):
    states, simple = edge_states(tree), tree.simplified()
    assert (simple.act(states) == tree.act(states)).all()
    assert Tree.from_json(tree.schema, simple.to_json()) == simple


def test_simplifying_merges_leaves_and_drops_decided_tests():
    nodes = (on(0, 1), on(0, 2), Leaf(0), Leaf(2), on(1, 0), Leaf(-1), Leaf(-1))
    assert Tree(plain_schema(), nodes).simplified().nodes == (on(0, 1), Leaf(0), Leaf(-1))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_cart_agrees_with_scikit_learn_at_every_threshold(criterion):
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(300, 3)).astype(np.float32), rng.choice([0, 2], 300)
    tree = fit(rows, labels, max_nodes=21, criterion=criterion)
    model = DecisionTreeClassifier(criterion=criterion, max_leaf_nodes=11, random_state=0).fit(rows, labels)
    states = edge_states(tree)
    assert (tree.predict(states) == model.predict(states)).all()


def test_the_known_traps_of_fitting():
    assert fit([0.1, 0.2], [0, 2]).predict([[0.15]]).tolist() == [2]
    assert fit([1e-8, 5e-8], [0, 2]).predict([[1e-8], [5e-8]]).tolist() == [0, 2]
    assert fit([1, 2], [0, 2], weights=[0, 0]).predict([[1], [2]]).tolist() == [0, 2]
    assert fit([1, 2, 3], [2, 2, 0], max_nodes=1).nodes == (Leaf(2),)


def test_a_tree_299_deep_works():
    states = np.arange(300)[:, None].repeat(3, axis=1)
    assert parity_tree().simplified().predict(states).tolist() == [0, 2] * 150


def test_refining_finds_a_diagonal_that_cart_cannot():
    rows = np.random.default_rng(0).normal(size=(2_000, 3)).astype(np.float32)
    data = Dataset.unweighted(rows, np.where(rows[:, 0] + 2 * rows[:, 1] > 0, 2, 0))
    refined = refine(Cart(plain_schema(), max_nodes=3).fit(data), data, oblique=True)
    assert total_loss(refined, data) < 20
    assert {feature for feature, _ in refined.nodes[0].terms} == {0, 1}


@pytest.mark.parametrize("bad", [[[0, np.nan, 0]], [[0, 1e39, 0]], [[0, 0]], [0, 0, 0]])
def test_predict_refuses_what_it_cannot_route(bad):
    with pytest.raises(InputError):
        parity_tree().predict(bad)


@given(floats, floats, st.integers(-1, 1))
def test_a_shown_test_reads_as_it_fired(value, threshold, step):
    if step and abs(value) < 1e38:
        threshold = float(np.nextafter(np.float32(value), np.float32(step * np.inf)))
    shown = apart(value, threshold)
    assert (float(shown[0]) <= float(shown[1])) == (value <= threshold)


def test_a_live_test_shows_its_value():
    assert live_predicate(on(0, 0.02), plain_schema(), np.float32([0.031, 0, 0])) == "x 0.031 ≤ 0.02 ✗"


@pytest.mark.parametrize("count", [2, 3, 5, 12, 400])
def test_the_interval_is_students(count):
    from scipy import stats

    values = np.random.default_rng(0).normal(size=count)
    assert Score.of(values).interval == pytest.approx(
        stats.t.interval(0.95, count - 1, values.mean(), stats.sem(values)), abs=2e-3
    )
