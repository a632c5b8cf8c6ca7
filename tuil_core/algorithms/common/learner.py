"""What the algorithms yield, and how they get from labelled states to a tree."""

from dataclasses import dataclass

from tuil_core.algorithms.common.problem import Problem
from tuil_core.base.dataset import Dataset
from tuil_core.base.settings import Settings
from tuil_core.fitting.cart import Cart
from tuil_core.fitting.tao import refine, total_loss
from tuil_core.tree import Tree

_ALPHAS_TRIED = 6


@dataclass(frozen=True)
class Candidate:
    """`grown` is the tree before simplification. Where some are finalists, the run's tree is one of those."""

    grown: Tree
    stage: str
    data: Dataset
    samples: int
    progress: float
    finalist: bool = False
    changed_labels: float | None = None


class Learner:
    """CART under the run's settings. Oblique tests come from refining CART's tree, or the one before it."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.cart, self.alpha = Cart(problem.family, settings.criterion), settings.ccp_alpha
        self.objective = problem.objective
        self._last: Tree | None = None

    def fit(self, data: Dataset) -> Tree:
        if isinstance(self.alpha, str):
            trees = (self.cart.fit(data, alpha) for alpha in self.cart.alphas(data, _ALPHAS_TRIED))
            tree = max(trees, key=lambda grown: (self.objective.score(grown.simplified()), -len(grown)))
        else:
            tree = self.cart.fit(data, self.alpha)
        if self.cart.family.oblique:
            starts = [tree, self._last] if self._last and len(self._last) <= len(tree) else [tree]
            refined = (refine(start, data, self.cart.family) for start in starts)
            tree = self._last = min(refined, key=lambda candidate: total_loss(candidate, data))
        return tree
