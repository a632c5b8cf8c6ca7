"""Hill-climbing on return, for many trees side by side."""

import math

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.statistics import always_earns, paired_z
from tuil_core.search.evaluator import Evaluator
from tuil_core.search.moves import Moves
from tuil_core.tree import Nodes
from tuil_core.tree.simplify import simplify

_RACE = (32, 8, 2)  # the mutants of one tree that are left in each round of a race
EPISODES_A_CLIMB = 4 * _RACE[0]  # for one tree and one generation, where a race starts with one episode each
_CONVINCING = 0.5  # standard errors; none for a smaller tree, and twice as many for a larger
_SOLVED_GENERATIONS = 3


def climb(evaluator: Evaluator, trees: list[Nodes], moves: Moves, episodes: int, level: float) -> list[Nodes]:
    """In each generation, a tree's best mutant replaces it if it also does better on fresh episodes.

    It stops early once a tree keeps earning `level` or more, the same in every episode, and nothing beats it.
    """
    solved, record = 0, -math.inf
    while not evaluator.exhausted and solved < _SOLVED_GENERATIONS:
        mutants = _race(evaluator, [[moves.mutate(tree) for _ in range(_RACE[0])] for tree in trees], episodes)
        new, old = np.split(evaluator.returns([*mutants, *trees], episodes * _RACE[0] // 2), 2)
        trees = list(map(_survivor, trees, old, mutants, new))
        best = old[old.mean(axis=1).argmax()]
        solved = solved + 1 if always_earns(best, level) and best[0] <= record else 0
        record = max(record, best.mean())
    return trees


def _survivor(parent: Nodes, old: Array, mutant: Nodes, new: Array) -> Nodes:
    """The larger the mutant, the clearer its gain must be. One that is no larger may also just tie."""
    growth = np.sign(len(mutant) - len(parent))
    ties = growth <= 0 and (new == old).all()
    return simplify(mutant) if ties or paired_z(new, old) >= _CONVINCING * (1 + growth) else parent


def _race(evaluator: Evaluator, groups: list[list[Nodes]], episodes: int) -> list[Nodes]:
    """The best of each group. Each round has fewer trees than the last, and plays more episodes."""
    totals = np.zeros((len(groups), _RACE[0]))
    for size, kept in zip(_RACE, (*_RACE[1:], 1), strict=True):
        trees = [tree for group in groups for tree in group]
        returns = evaluator.returns(trees, episodes * _RACE[0] // size, hasty=True)
        totals = totals + returns.sum(axis=1).reshape(len(groups), size)
        order = np.argsort(-totals, axis=1, kind="stable")[:, :kept]
        groups = [[group[index] for index in best] for group, best in zip(groups, order.tolist(), strict=True)]
        totals = np.take_along_axis(totals, order, axis=1)
    return [group[0] for group in groups]
