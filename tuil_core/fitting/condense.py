"""A weighted sample that stands in for a very large dataset, so that CART need not sort all of it."""

from dataclasses import replace

import numpy as np

from tuil_core.base.dataset import Dataset
from tuil_core.fitting.cart import Cart
from tuil_core.tree.tree import MAX_NODES

_FEWEST_ROWS, _ROWS_A_NODE = 40_000, 200
_PILOTS = 2


def condensed(data: Dataset, cart: Cart) -> Dataset:
    """Importance sampling that favours the rows which pilot trees get wrong: rare actions, and those at a boundary.

    Each row's weight is divided by its chance of being kept, so sums over the sample estimate those over the data.
    """
    family = cart.family
    budget = max(_FEWEST_ROWS, _ROWS_A_NODE * min(family.max_nodes or MAX_NODES, 2 ** (family.deepest + 1)))
    if len(data) <= 5 * budget:
        return data
    draws, actions = np.random.default_rng(0).random(len(data)), cart.schema.actions
    chances, wrong = budget * data.weights / data.weights.sum(), np.zeros(len(data))

    def sample() -> Dataset:
        odds = np.minimum(1, chances + budget / 2 * wrong / (wrong.sum() or 1))
        kept = data.take(rows := np.flatnonzero(draws < odds))
        return replace(kept, weights=kept.weights / odds[rows])

    for _ in range(_PILOTS):
        missed = data.weights * ~actions.agree(cart.fit(sample()).act(data.observations), data.labels)
        wrong = np.maximum(wrong, missed)
        if np.count_nonzero(missed) > budget:  # the errors are then too common for another pilot to find new ones
            break
    return sample()
