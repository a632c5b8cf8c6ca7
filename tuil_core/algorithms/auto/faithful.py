"""Trees that act like the expert. A shape comes from the expert's states, and DAgger then adds the tree's own."""

import math
from collections.abc import Generator, Iterator
from dataclasses import replace

from tuil_core.algorithms.auto.imitation import LARGEST_UNASKED
from tuil_core.algorithms.auto.states import States
from tuil_core.algorithms.auto.tuning import tuned
from tuil_core.algorithms.common import Candidate, Problem
from tuil_core.algorithms.common.faithfulness import Both
from tuil_core.algorithms.common.objective import Agreement
from tuil_core.algorithms.common.validation import agreement
from tuil_core.base.dataset import Dataset
from tuil_core.base.settings import DEFAULT_MAX_NODES, Settings
from tuil_core.fitting.cart import Cart
from tuil_core.fitting.growth import larger, smaller, trees_by_size
from tuil_core.fitting.tao import refine
from tuil_core.tree import Tree, TreeFamily
from tuil_core.tree.digits import plain, shortened

_ROUNDS = 2  # of DAgger, for each shape
_SHAPING_ROWS, _REFINING_ROWS, _ROWS_A_NODE = 5_000, 12_000, 100
_TUNINGS = 4  # half of them only for a tree that has not yet kept the return
_PROGRESS, _OWN_GAP = 0.005, 0.04  # in agreement
_ALIKE_ENOUGH = 0.9  # from which a tree is not tuned for agreement alone
_ROUNDING = 0.003  # the share of a node's states whose action a shorter number may change


class FaithfulImitation:
    def __init__(self, problem: Problem, settings: Settings) -> None:
        assert isinstance(problem.objective, Agreement)
        self.problem, self.settings, self.objective = problem, settings, problem.objective
        most = LARGEST_UNASKED if isinstance(self.objective, Both) else DEFAULT_MAX_NODES
        self.cart = Cart(problem.family.of_size(problem.family.sizes(most)[-1]), settings.criterion)
        self.states, self.offered = States(problem, settings.samples), list[Tree]()

    @property
    def best(self) -> Tree:
        return self.objective.best(self.offered)

    def candidates(self) -> Iterator[Candidate]:
        """The tree grows until it meets the objective, and then shrinks for as long as it still does."""
        shapes = trees_by_size(self.cart, self._rows_for, self._promise)
        tree = yield from self._dagger(max(shapes, key=self._promise))
        yield from self._growth(tree)
        yield from self._tunings()
        while not self._late and 3 < len(tree := self.best) <= DEFAULT_MAX_NODES and self.objective.is_met_by(tree):
            yield from self._dagger(smaller(tree, self._rows_for(len(tree)), self.cart.family))
            if len(self.best) >= len(tree):
                break
        yield from self._frontier(shapes)

    @property
    def _late(self) -> bool:
        return self.problem.seconds > 0.6 * (self.settings.time_limit or math.inf)

    def _rows_for(self, nodes: int, fewest: int = _SHAPING_ROWS) -> Dataset:
        return self.states.mixed(max(fewest, _ROWS_A_NODE * nodes))

    def _promise(self, tree: Tree) -> float:
        return self.objective.worth(tree.simplified(), agreement(tree, self.states.experts) or 0)

    def _dagger(self, tree: Tree, family: TreeFamily | None = None) -> Generator[Candidate, None, Tree]:
        for _ in range(min(_ROUNDS, self.settings.iterations)):
            self.states.add(tree)
            tree = refine(tree, self._rows_for(len(tree), _REFINING_ROWS), family or self.cart.family, passes=3)
            yield from self._offer(tree)
        return tree

    def _growth(self, tree: Tree) -> Iterator[Candidate]:
        """A test at a time, with cheaper terms."""
        record = -math.inf
        for _ in range(self.settings.iterations // _ROUNDS - 1):
            prospect = self.objective.prospect(leader := max(self.offered, key=self.objective.prospect))
            stalled, record = prospect < record + _PROGRESS and self._lacks_only_return(leader), prospect
            if self._late or stalled or self.objective.is_met_by(self.best):
                return
            cart = replace(self.cart, family=replace(self.cart.family, price=self.problem.family.price / 3))
            tree = yield from self._dagger(larger(tree, self._rows_for(len(tree)), cart), cart.family)

    def _lacks_only_return(self, tree: Tree) -> bool:
        """Its own states have little more to teach, so tuning is the better remedy."""
        validator = self.problem.validator
        gap = (validator.agreement(tree) or 0) - validator.least_agreement(tree)
        return gap < _OWN_GAP and not self.objective.keeps_return(tree)

    def _tunings(self) -> Iterator[Candidate]:
        """Tuning plays thousands of episodes, and asks the expert out of order."""
        objective = self.objective
        if isinstance(objective, Both) and self.states.cheap_episodes and not self.problem.expert.in_order:
            for number in range(_TUNINGS):
                enough = objective.keeps_return(best := self.best) and 2 * number >= _TUNINGS
                if self._late or enough or objective.is_met_by(best, _ALIKE_ENOUGH):
                    return
                start = max(self.offered, key=objective.prospect)
                yield from self._offer(tuned(self.problem, start, self.states.experts), "tune")

    def _frontier(self, shapes: list[Tree]) -> Iterator[Candidate]:
        """The usual sizes that are still missing, where each agrees more than the smaller ones."""
        sizes, record = set(self.cart.family.sizes(0)) - set(map(len, self.offered)), 0.0
        for tree in sorted((shape.simplified() for shape in shapes), key=len):
            agreeing = agreement(tree, self.states.experts) or 0
            if agreeing > record + 0.002 and len(tree) in sizes and not self._late:
                yield from self._offer(tree, "size")
            record = max(record, agreeing)

    def _offer(self, tree: Tree, stage: str = "imitate") -> Iterator[Candidate]:
        """With short numbers. Where episodes are dear, it plays only a quarter of the validation episodes for now."""
        data, usual = self.states.all(), self.settings.validation_episodes
        tree = plain(tree, states := data.thinned(_SHAPING_ROWS).observations)
        nodes = range(len(tree)) if tree.schema.actions.continuous else [index for index, _ in tree.tests()]
        if (tree := plain(shortened(tree, nodes, states, _ROUNDING), states)) not in self.offered:
            self.offered.append(tree)
            cheap = self.states.cheap_episodes
            self.problem.validator.play(tree, max(usual, cheap) if cheap else max(2, usual // 4))
            yield Candidate(tree, stage, data, len(data), len(self.offered) / (len(self.offered) + 4))
