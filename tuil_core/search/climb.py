"""Hill-climbing on return, for many trees side by side."""

import math

import numpy as np

from tuil_core.scores import paired_z
from tuil_core.search.contest import Contest
from tuil_core.search.moves import Moves
from tuil_core.tree import Nodes
from tuil_core.tree.simplify import simplify

_FIELDS = (32, 8, 2)  # the changes to one tree that run in each heat
EPISODES_A_CLIMB = 4 * _FIELDS[0]  # for one tree and one generation, at one episode in the first heat
_CONVINCING = 0.5  # standard errors; none for a smaller tree, and twice as many for a larger


def climb(contest: Contest, trees: list[Nodes], moves: Moves, episodes: int, level: float) -> list[Nodes]:
    """Race changes to each tree, and accept the winner only if it also beats its parent on fresh episodes.

    It stops early once a tree earns `level` or more, the same in every episode, and nothing beats it.
    """
    trees, settled, record = list(trees), 0, -math.inf
    while not contest.exhausted and settled < 3:
        winners = _race(contest, [[moves.mutate(tree) for _ in range(_FIELDS[0])] for tree in trees], episodes)
        new, old = np.split(contest.returns([*winners, *trees], episodes * _FIELDS[0] // 2), 2)
        for place, winner in enumerate(winners):
            growth = np.sign(len(winner) - len(trees[place]))
            neutral = growth <= 0 and (new[place] == old[place]).all()
            if neutral or paired_z(new[place], old[place]) >= _CONVINCING * (1 + growth):
                trees[place] = simplify(winner)
        best = old[old.mean(axis=1).argmax()]
        settled = settled + 1 if level <= best.min() == best.max() <= record else 0
        record = max(record, best.mean())
    return trees


def _race(contest: Contest, fields: list[list[Nodes]], episodes: int) -> list[Nodes]:
    """The best of each field. Each heat is smaller than the last, and plays more episodes."""
    totals = np.zeros((len(fields), _FIELDS[0]))
    for size, kept in zip(_FIELDS, (*_FIELDS[1:], 1), strict=True):
        runners = [tree for field in fields for tree in field]
        returns = contest.returns(runners, episodes * _FIELDS[0] // size, hasty=True)
        totals = totals + returns.sum(axis=1).reshape(len(fields), size)
        order = np.argsort(-totals, axis=1, kind="stable")[:, :kept]
        fields = [[field[place] for place in places] for field, places in zip(fields, order.tolist(), strict=True)]
        totals = np.take_along_axis(totals, order, axis=1)
    return [field[0] for field in fields]
