"""Trees' returns on the validation episodes, each played once."""

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.envs.pool import Pool
from tuil_core.tree import Nodes, Tree


class Validator:
    """`rows` are the labelled states that validate agreement. Without an environment there is no `pool`."""

    def __init__(self, pool: Pool | None, seeds: Array, rows: Dataset) -> None:
        self.pool, self.seeds, self.rows = pool, seeds, rows
        self._returns: dict[Nodes, Array] = {}

    def returns(self, tree: Tree) -> Array:
        if tree.nodes not in self._returns:
            self._returns[tree.nodes] = self.pool.play(tree, self.seeds).returns if self.pool else np.zeros(0)
        return self._returns[tree.nodes]

    def agreement(self, tree: Tree) -> float | None:
        return agreement(tree, self.rows)

    def unplayed(self, tree: Tree | None) -> Array:
        """The tree's validation seeds, if they are still to be played and cost almost nothing in another batch."""
        wanted = tree and tree.nodes not in self._returns and self.pool and self.pool.simulator.batched
        return self.seeds[: None if wanted else 0]

    def remember(self, tree: Tree | None, returns: Array) -> None:
        """Take the tree's returns from a batch that ended with its `unplayed` seeds."""
        if tree and (count := len(self.unplayed(tree))):
            self._returns[tree.nodes] = returns[-count:]


def agreement(tree: Tree, rows: Dataset) -> float | None:
    """The share of the rows on which the tree takes the labelled action."""
    return float(tree.schema.actions.agree(tree.act(rows.observations), rows.labels).mean()) if len(rows) else None
