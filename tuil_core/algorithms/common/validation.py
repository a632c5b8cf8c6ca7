"""Trees' returns on the validation episodes, each played once."""

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.seeds import Seeds, validation_seeds
from tuil_core.envs.pool import Pool
from tuil_core.envs.rollout import Trace
from tuil_core.experts.expert import Expert
from tuil_core.tree import Nodes, Tree

_TRACED, _COMPARED = 400, 3_000  # episodes, and states among them, behind the agreement on a tree's own states


class Validator:
    """`rows` are the labelled states that validate agreement. Without an environment there is no `pool`.

    Given an `expert`, it also compares a tree with it in the tree's own states.
    """

    def __init__(self, pool: Pool | None, seeds: Seeds, rows: Dataset, expert: Expert | None = None) -> None:
        self.pool, self.seeds, self.run_seed = pool, seeds.validation, seeds.seed
        self.rows, self.expert = rows, expert
        self._returns: dict[Nodes, Array] = {}
        self._own: dict[Nodes, float] = {}

    def returns(self, tree: Tree) -> Array:
        return self.play(tree, len(self.seeds))[: len(self.seeds)]

    def so_far(self, tree: Tree) -> Array:
        """On however many episodes it has been made to `play`, or else on the usual ones."""
        return self._returns[tree.nodes] if tree.nodes in self._returns else self.returns(tree)

    def play(self, tree: Tree, count: int) -> Array:
        """The returns of at least `count` validation episodes, which may be fewer or more than the usual ones."""
        known = self._returns.get(tree.nodes, np.zeros(0))
        if self.pool and (missing := count - len(known)) > 0:
            traced = min(missing, _TRACED) if self.expert else 0
            played = self.pool.play(tree, validation_seeds(self.run_seed, missing, skip=len(known)), traced)
            self._returns[tree.nodes] = np.concatenate([known, played.returns])
            if self.expert:
                shares = self._own.get(tree.nodes, 0), own_agreement(self.expert, played.steps, _COMPARED)
                self._own[tree.nodes] = float(np.average(shares, weights=(min(len(known), traced), traced)))
        return self._returns.get(tree.nodes, known)

    def agreement(self, tree: Tree) -> float | None:
        return agreement(tree, self.rows)

    def own_agreement(self, tree: Tree) -> float | None:
        if self.expert:
            self.so_far(tree)
        return self._own.get(tree.nodes)

    def least_agreement(self, tree: Tree) -> float:
        return min(
            (share for share in (self.agreement(tree), self.own_agreement(tree)) if share is not None), default=0
        )

    def unplayed(self, tree: Tree | None) -> Array:
        """The tree's validation seeds, if they are still to be played and cost almost nothing in another batch."""
        wanted = (
            tree and tree.nodes not in self._returns and self.pool and self.pool.simulator.batched and not self.expert
        )
        return self.seeds[: None if wanted else 0]

    def remember(self, tree: Tree | None, returns: Array) -> None:
        """Take the tree's returns from a batch that ended with its `unplayed` seeds."""
        if tree and (count := len(self.unplayed(tree))):
            self._returns[tree.nodes] = returns[-count:]


def agreement(tree: Tree, rows: Dataset) -> float | None:
    """The share of the rows on which the tree takes the labelled action."""
    return float(tree.schema.actions.agree(tree.act(rows.observations), rows.labels).mean()) if len(rows) else None


def own_agreement(expert: Expert, steps: Trace, most: int) -> float:
    """The share of a tree's own steps in which the expert would do the same, from a sample of them."""
    steps = steps.take(np.random.default_rng(0).permutation(len(steps))[:most])
    return float(expert.actions.agree(steps.actions, expert.label(steps)[0]).mean())
