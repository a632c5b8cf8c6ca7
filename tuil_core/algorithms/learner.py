"""What the algorithms yield, and how they get from labelled states to a tree."""

from dataclasses import dataclass

from tuil_core.fitting.cart import Cart
from tuil_core.fitting.data import Dataset
from tuil_core.fitting.tao import refine, total_loss
from tuil_core.task import Task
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


class Learner:
    """CART under the run's settings. Oblique tests come from refining CART's tree, or the one before it."""

    def __init__(self, task: Task) -> None:
        settings = task.settings
        self.task, self.cart = task, Cart(task.schema, settings.max_nodes, settings.max_depth, settings.criterion)
        self._last: Tree | None = None

    def fit(self, data: Dataset) -> Tree:
        alpha = self.task.settings.ccp_alpha
        if isinstance(alpha, str):
            tree = max((self.cart.fit(data, a) for a in self.cart.alphas(data, _ALPHAS_TRIED)), key=self._merit)
        else:
            tree = self.cart.fit(data, alpha)
        if self.task.settings.splits == "oblique":
            starts = [tree, self._last] if self._last and len(self._last) <= len(tree) else [tree]
            refined = (refine(start, data, oblique=True) for start in starts)
            tree = self._last = min(refined, key=lambda candidate: total_loss(candidate, data))
        return tree

    def _merit(self, grown: Tree) -> tuple[float, int]:
        task, tree = self.task, grown.simplified()
        if task.world is None or task.settings.objective == "fidelity":
            return task.agreement(tree, task.validation_rows) or 0, -len(grown)
        return task.validate(tree).mean(), -len(grown)
