import numpy as np
import pytest
from helpers import edge_states, plain_schema
from sklearn.tree import DecisionTreeClassifier

from tuil_core.base.dataset import Dataset
from tuil_core.fitting.cart import Cart
from tuil_core.fitting.tao import refine, total_loss
from tuil_core.tree import Leaf, TreeFamily


def fit(rows, labels, weights=None, criterion="gini", **limits):
    rows = np.array(rows, dtype=np.float32).reshape(len(labels), -1)
    data = Dataset(rows, np.array(labels), np.ones(len(labels)) if weights is None else np.array(weights, dtype=float))
    return Cart(TreeFamily(plain_schema("xyz"[: rows.shape[1]]), **limits), criterion).fit(data)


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


def test_refining_finds_a_diagonal_that_cart_cannot():
    rows = np.random.default_rng(0).normal(size=(2_000, 3)).astype(np.float32)
    data = Dataset.unweighted(rows, np.where(rows[:, 0] + 2 * rows[:, 1] > 0, 2, 0))
    family = TreeFamily(plain_schema(), max_nodes=3, oblique=True)
    refined = refine(Cart(family).fit(data), data, family)
    assert total_loss(refined, data) < 20
    assert {feature for feature, _ in refined.nodes[0].terms} == {0, 1}
