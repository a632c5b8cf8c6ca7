"""What a policy depends on, measured by perturbing its input."""

from collections.abc import Callable, Iterable

import numpy as np

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array
from tuil_core.tree import Tree


def dependence(act: Callable[[Array], Array], actions: ActionSpace, states: Array, features: Iterable[int]) -> Array:
    """For each of these features, the share of states whose action changes once it takes another state's value."""
    shares = np.zeros(states.shape[1])
    if len(states):
        others, before = np.random.default_rng(0).permutation(states), act(states)
        for feature in features:
            perturbed = states.copy()
            perturbed[:, feature] = others[:, feature]
            shares[feature] = 1 - actions.agree(before, act(perturbed)).mean()
    return shares


def tree_dependence(tree: Tree, states: Array) -> Array:
    used = {feature for _, test in tree.tests() for feature, _ in test.terms}
    return dependence(tree.act, tree.schema.actions, states, used)
