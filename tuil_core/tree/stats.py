"""What a sample of labelled states says about each node of a tree."""

from dataclasses import dataclass

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.tree.nodes import Action, Leaf
from tuil_core.tree.tree import Tree


@dataclass(frozen=True)
class NodeStats:
    """One row for each node.

    `mix` is the share of each action among the labels that reach the node, under the weights that the
    fit gave them. For continuous actions it is the mean label. A node that no state reaches has zeros.
    """

    tree: Tree
    count: Array
    share: Array
    mix: Array

    def action(self, node: int) -> Action:
        """A leaf's own action. For a test, the action that would stand there if it were pruned."""
        actions = self.tree.schema.actions
        below = self.tree.subtree(node)
        if len(below) == 1 or not self.count[node]:
            return next(item.action for item in below if isinstance(item, Leaf))
        return Leaf.of(self.mix[node] if actions.continuous else actions.values[self.mix[node].argmax()]).action


def node_stats(tree: Tree, observations: Array, labels: Array, weights: Array | None = None) -> NodeStats:
    actions = tree.schema.actions
    leaves = tree.apply(observations)
    weights = np.ones(len(leaves)) if weights is None else weights
    sums = np.zeros((len(tree), len(actions.names)))
    if actions.continuous:
        np.add.at(sums, leaves, labels * weights[:, None])
    else:
        np.add.at(sums, (leaves, actions.index(labels)), weights)
    count, mass = np.bincount(leaves, minlength=len(tree)), np.bincount(leaves, weights, len(tree))
    for node, _ in reversed(list(tree.tests())):
        true, false = tree.children(node)
        for totals in (sums, count, mass):
            totals[node] = totals[true] + totals[false]
    mix = sums / np.where(mass > 0, mass, 1)[:, None]
    return NodeStats(tree, count, count / max(1, len(leaves)), mix)
