"""The search for one size: many trees climb on few episodes, then ever fewer trees on ever more."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from tuil_core.schema import Array
from tuil_core.search.climb import EPISODES_A_CLIMB, climb
from tuil_core.search.contest import Allowance, Contest
from tuil_core.search.moves import Limits, Moves
from tuil_core.search.polish import POPULATION, polish
from tuil_core.tree import Nodes
from tuil_core.workers import Arena, Workers, World

_ISLANDS = 2  # fixed, so that the tree does not depend on the cores
_GENERATIONS = 20  # of climbing, that a stage should pay for
_TUNINGS = 40  # generations of CMA-ES, likewise
_FIRST_HEATS = (2, 32)  # episodes in a race's first heat, in the first stage and in the last
_RANKING = 0.1  # of a stage's allowance


@dataclass(frozen=True)
class _Stage:
    limits: Limits
    level: float
    allowance: Allowance
    episodes: int  # in a race's first heat
    polishing: float  # the share of the allowance that goes to tuning numbers
    step: float
    states: Array
    length: float
    patience: int

    def run(self, contest: Contest, trees: list[Nodes]) -> list[Nodes]:
        contest.length, contest.patience = self.length, self.patience
        contest.allow(self.allowance.share(1 - self.polishing))
        trees = climb(
            contest, trees, Moves(contest.schema, self.states, self.limits, contest.rng), self.episodes, self.level
        )
        if contest.exhausted and self.polishing:
            contest.allow(share := self.allowance.share(self.polishing))
            episodes = np.clip(contest.episodes(share) / (len(trees) * POPULATION * _TUNINGS), 4, 200)
            trees += polish(contest, trees, self.states, int(episodes), self.step, self.limits.oblique)
        return trees


def _island(stage: _Stage, world: World, part: tuple[list[Nodes], int]) -> list[Nodes]:
    return stage.run(Contest(Arena(Workers(world, jobs=1)), np.random.default_rng(part[1])), part[0])


def _polishing(contest: Contest, limits: Limits, *, late: bool) -> float:
    """The share of a stage that tunes numbers. It needs fewer episodes than climbing, so slow tasks favour it."""
    numeric = limits.oblique or contest.schema.actions.continuous
    if not numeric and all(feature.integer for feature in contest.schema.features):
        return 0.0
    if not contest.simulator.batched:
        return 0.85
    return 0.5 if numeric else 0.3 * late


def tournament(
    contest: Contest, starts: list[Nodes], limits: Limits, allowance: Allowance, stages: int, level: float
) -> Iterator[tuple[list[Nodes], bool]]:
    """From starts that come best first. After each stage: the trees, and whether the best always earns `level`."""
    islands = _ISLANDS if contest.simulator.batched else 1
    each = allowance.share(1 / stages)
    trees = starts
    for number in range(stages):
        states = contest.survey(trees[:4], 8)
        episodes = round(np.geomspace(*_FIRST_HEATS, stages)[number])
        polishing = _polishing(contest, limits, late=2 * number >= stages)
        affordable = contest.episodes(each) * (1 - polishing) / (_GENERATIONS * EPISODES_A_CLIMB)
        episodes = int(np.clip(affordable / islands, 2, episodes))
        count = islands * int(np.clip(affordable / episodes / islands, 1, 64))
        moves = Moves(contest.schema, states, limits, contest.rng)
        field = trees[: count if number else math.ceil(count / 2)]
        field += [moves.kick(field[place % len(field)]) for place in range(count - len(field))]
        own = Allowance(each.steps * (1 - _RANKING) / islands, each.seconds * (1 - 2 * _RANKING))
        step = 0.2 * 0.3 ** (number / stages)
        stage = _Stage(limits, level, own, episodes, polishing, step, states, contest.length, contest.patience)
        if islands == 1:
            climbed = stage.run(contest, field)
        else:
            parts = [(field[first::islands], int(contest.rng.integers(2**62))) for first in range(islands)]
            climbed = [tree for part in contest.arena.workers.map(partial(_island, stage), parts) for tree in part]
        trees, returns = contest.rank([trees[0], *climbed], contest.episodes(each) * _RANKING)
        yield trees, bool(level <= returns.min() == returns.max())
