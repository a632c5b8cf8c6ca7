"""Tunes all of a tree's numbers at once with CMA-ES (Hansen, 2016), which averages noise away as it goes."""

from collections.abc import Callable

import numpy as np
from cmaes import CMA

from tuil_core.base.arrays import Array
from tuil_core.search.evaluator import Evaluator
from tuil_core.tree import Leaf, Node, Nodes, Test, Tree, TreeFamily, float32

Merit = Callable[[list[Nodes]], Array]  # a noisy score for each tree
POPULATION = 24
_MOST_NUMBERS = 120
_NEAR_BOUNDARY = 0.3


class Numbers:
    """Offsets to a tree's thresholds, weights and continuous leaves, scaled so that each matters about equally."""

    def __init__(self, family: TreeFamily, nodes: Nodes, states: Array) -> None:
        self.nodes, self.actions = nodes, family.schema.actions
        self.parts: list[tuple[int, slice, Array, Array, list[int]]] = []  # node, offsets, values, basis, features
        self.count = 0
        tree = Tree(family.schema, nodes)
        leaves = tree.apply(states)
        for index in sorted(range(len(nodes)), key=lambda index: tree.depths[index]):
            node, here = nodes[index], states[tree.passes(index, leaves)].astype(np.float64)
            if len(here) < 2 or self.count >= _MOST_NUMBERS:
                continue
            if isinstance(node, Test):
                self._add_test(index, node, here, family)
            elif self.actions.continuous:
                self._add(index, np.array(node.action), np.diag(self.actions.span), [])

    def _add(self, index: int, values: Array, basis: Array, features: list[int]) -> None:
        self.parts.append((index, slice(self.count, self.count + len(basis)), values, basis, features))
        self.count += len(basis)

    def _add_test(self, index: int, test: Test, here: Array, family: TreeFamily) -> None:
        """The values are the weights and then the threshold. A weight turns the boundary about the states near it."""
        totals, spread, terms = test.total(here), here.std(axis=0), dict(test.terms)
        dense = family.oblique and not family.price and len(spread) <= family.max_terms
        features = sorted({*terms, *(np.flatnonzero(spread * family.summable).tolist() if dense else ())})
        if not totals.std() or (len(features) == 1 and family.schema.features[features[0]].integer):
            return
        distances = np.abs(totals - test.threshold)
        pivot = here[distances <= np.quantile(distances, _NEAR_BOUNDARY)].mean(axis=0)[features]
        turns = np.column_stack([np.eye(len(features)), pivot]) / np.where(spread > 0, spread, np.inf)[features, None]
        shift = np.eye(len(features) + 1)[-1:]
        basis = totals.std() * (np.vstack([turns, shift]) if len(features) > 1 else shift)
        self._add(index, np.array([*(terms.get(feature, 0) for feature in features), test.threshold]), basis, features)

    def tree(self, offsets: Array) -> Nodes:
        nodes: list[Node] = list(self.nodes)
        for index, own, values, basis, features in self.parts:
            moved = values + offsets[own] @ basis
            if features:
                *weights, threshold = moved.astype(np.float32).tolist()
                terms = tuple(term for term in zip(features, weights, strict=True) if term[1])
                nodes[index] = Test(terms, float32(threshold))
            else:
                nodes[index] = Leaf.of(self.actions.clip(moved))
        return tuple(nodes)


def polish(
    evaluator: Evaluator, trees: list[Nodes], states: Array, merit: Merit, step: float, family: TreeFamily
) -> list[Nodes]:
    """A tuned twin of each tree that has numbers to tune. `step` is the first step size, in spreads."""
    tunable = [numbers for tree in trees if (numbers := Numbers(family, tree, states)).count]
    seeds = evaluator.rng.integers(2**31, size=len(tunable)).tolist()
    searches = [
        CMA(np.zeros(max(2, numbers.count)), step, seed=seed, population_size=POPULATION)
        for numbers, seed in zip(tunable, seeds, strict=True)
    ]
    while searches and not evaluator.exhausted and not any(search.should_stop() for search in searches):
        asked = [[search.ask() for _ in range(POPULATION)] for search in searches]
        tried = [
            numbers.tree(offsets) for numbers, population in zip(tunable, asked, strict=True) for offsets in population
        ]
        losses = -merit(tried).reshape(len(searches), POPULATION)
        for search, population, row in zip(searches, asked, losses, strict=True):
            search.tell(list(zip(population, row.tolist(), strict=True)))
    return [numbers.tree(search.mean) for numbers, search in zip(tunable, searches, strict=True)]
