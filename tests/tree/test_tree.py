import numpy as np
import pytest
from helpers import edge_states, on, parity_tree, plain_schema, random_tree, walk
from hypothesis import given
from hypothesis import strategies as st

from tuil_core import InputError
from tuil_core.tree import Leaf, Tree
from tuil_core.tree.text import apart, live_predicate

trees = st.builds(random_tree, st.just(plain_schema()), st.integers(0, 30), st.integers(0, 999), st.booleans())
floats = st.floats(width=32, allow_nan=False, allow_infinity=False)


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


def test_a_tree_299_deep_works():
    states = np.arange(300)[:, None].repeat(3, axis=1)
    assert parity_tree().simplified().predict(states).tolist() == [0, 2] * 150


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
