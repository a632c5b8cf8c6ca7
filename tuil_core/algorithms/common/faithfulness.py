"""The objective `both`: the tree that is easiest to read, among those that keep the expert's return and act like it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from tuil_core.algorithms.common.baseline import Baseline
from tuil_core.algorithms.common.objective import Agreement
from tuil_core.algorithms.common.sampling import Sampler
from tuil_core.base.arrays import Array
from tuil_core.base.statistics import Score, mean_gap, tolerated_loss
from tuil_core.runs import Round
from tuil_core.tree import Tree, TreeFamily

PRICE = 0.0015  # the agreement that one more node, or one more term, has to gain
_ALIKE, _BEYOND_ALIKE = 0.935, 1 / 6  # the agreement from which a tree acts like the expert, and what more counts for
_LOSS_PRICE = 0.04  # the agreement that makes up for all of the loss of return that is tolerated
_UNNOTICED = 0.1  # a loss of this many of the expert's standard deviations costs nothing
_LOST = 1e6  # more than any tree costs to read
_TREE_STEPS = 500_000  # for a close look, where episodes are cheap
_CONTENDERS = {True: 6, False: 3}  # by whether episodes are cheap


@dataclass(frozen=True)
class Both(Agreement):
    sampler: Sampler
    family: TreeFamily
    baseline: Baseline

    def worth(self, tree: Tree, agreement: float) -> float:
        liked = min(agreement, _ALIKE + _BEYOND_ALIKE * (agreement - _ALIKE))
        return liked - PRICE * self.family.reading_cost(tree.nodes)

    def score(self, tree: Tree) -> float:
        return self._score(tree, self.shortfall(tree))

    def prospect(self, tree: Tree) -> float:
        """What it might score once tuned: lost return counts for little."""
        return super().score(tree) - _LOSS_PRICE / 4 * self.shortfall(tree)

    def keeps_return(self, tree: Tree) -> bool:
        return self.shortfall(tree) <= 1

    def is_met_by(self, tree: Tree, alike: float = _ALIKE) -> bool:
        return self.validator.least_agreement(tree) >= alike and self.shortfall(tree) < 0.2

    @cached_property
    def tolerance(self) -> float:
        return tolerated_loss(Score.of(self.baseline.returns), self.baseline.chance) or 1e-9

    def best(self, trees: Iterable[Tree]) -> Tree:
        """The leader plays more episodes, until one leads that has done so. A few noisy episodes flatter a tree."""
        trees, looked_at = list(dict.fromkeys(trees)), list[Tree]()
        for _ in range(_CONTENDERS[self.sampler.episodes_are_cheap]):
            if (leader := max(trees, key=self.score)) in looked_at:
                break
            self.validator.play(leader, max(len(self.validator.seeds), self.sampler.cheap_episodes(_TREE_STEPS)))
            looked_at.append(leader)
        return max(looked_at, key=self.score)

    def choose(self, rounds: list[Round], *, finalists: bool) -> Round:
        """If no tree keeps the expert's return, the one that earns most sets the standard."""
        by_tree = {round_.tree: round_ for round_ in rounds}
        if self.keeps_return(best := self.best(by_tree)):
            return by_tree[best]
        standard = self.validator.so_far(best)
        return by_tree[max(by_tree, key=lambda tree: self._score(tree, self.shortfall(tree, standard)))]

    def _score(self, tree: Tree, shortfall: float) -> float:
        """Any tree that keeps the return beats any that does not."""
        return super().score(tree) - _LOSS_PRICE * shortfall if shortfall <= 1 else -_LOST - shortfall

    def shortfall(self, tree: Tree, standard: Array | None = None) -> float:
        """How far its returns lie below these by more than luck explains, as a share of what is tolerated."""
        standard = self.baseline.returns if standard is None else standard
        returns = self.validator.so_far(tree)
        common = min(len(returns), len(standard))
        paired = (standard[:common] - returns[:common]).std() / math.sqrt(common)
        luck = min(paired, standard.std() * math.hypot(len(returns) ** -0.5, len(standard) ** -0.5))
        unnoticed = min(_UNNOTICED * self.baseline.returns.std(), self.tolerance / 2)
        return max(0.0, mean_gap(standard, returns) - max(luck, unnoticed)) / self.tolerance
