"""Which parts of a tree come back when it is trained from other seeds."""

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.explanation.auditing.records import Recurrence, Stability
from tuil_core.tree import Test, Tree
from tuil_core.tree.text import label, rule_text

ALIKE = 0.9
_STATES = 5_000


def stability(tree: Tree, others: dict[int, Tree], states: Array) -> Stability:
    """Parts are compared by what they do to the states, since no threshold comes back to the last digit."""
    states = np.random.default_rng(0).permutation(states)[:_STATES]
    leaves, schema = tree.apply(states), tree.schema
    same = np.array([schema.actions.agree(tree.act(states), other.act(states)) for other in others.values()])
    outcomes = [[test.holds(states) for _, test in other.tests()] for other in others.values()]
    splits = [np.reshape(rows, (len(rows), len(states))) for rows in outcomes]
    nodes = []
    for index, node in enumerate(tree.nodes):
        if not (here := tree.passes(index, leaves)).any():
            continue
        text = label(node, schema)
        if isinstance(node, Test):
            count = sum(_splits_alike(node.holds(states[here]), split[:, here]) for split in splits)
        else:
            count = int((same[:, here].mean(axis=1) >= ALIKE).sum())
            text = f"{text} if {rule_text(tree.region(index), schema)}" if index else text
        nodes.append(Recurrence(index, not isinstance(node, Test), text, float(here.mean()), count))
    sizes = list(map(len, others.values()))
    return Stability(list(others), sizes, same.mean(axis=1).tolist(), sorted(nodes, key=lambda node: -node.share))


def _splits_alike(holds: Array, others: Array) -> bool:
    """Whether any of the other tests, or its opposite, sorts both sides as this one does."""
    if holds.all() or not holds.any():
        return False
    true, false = others[:, holds].mean(axis=1), others[:, ~holds].mean(axis=1)
    return bool((np.abs(true - false) >= 2 * ALIKE - 1).any())
