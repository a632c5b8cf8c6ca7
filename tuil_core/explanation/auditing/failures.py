"""Where the agent fails: its worst episodes, and the starts that lead to them."""

from collections.abc import Iterator

import numpy as np

from tuil_core.base.arrays import Array, scales
from tuil_core.base.policy import Policy, RandomPolicy
from tuil_core.envs.rollout import Episodes, play
from tuil_core.explanation.auditing.boxes import Boxes, named_ranges
from tuil_core.explanation.auditing.records import BadEpisode, BadStarts, Case, Failures
from tuil_core.explanation.auditing.survey import SIGNIFICANCE, Survey
from tuil_core.tree import Tree
from tuil_core.tree.region import Region, contains
from tuil_core.tree.text import rule_text

_WORST, _RULES, _STARTS, _TRIED = 5, 2, 2_000, (15, 40)
_DRAWS = 3  # random episodes from one start
_LOST = 1 / 3  # of what a good episode earns over random actions
_ALIKE = 0.95  # the share of the good episodes that end alike, for that ending to be the normal one


class _Standard:
    """What counts as a failure: losing much of what a good episode earns, or ending otherwise and earning less."""

    def __init__(self, agents: Survey, played: Episodes) -> None:
        self.pool, self.kept = agents.pool, (1 - _LOST) * agents.skill
        self.threshold = agents.level - _LOST * agents.skill
        share = played.capped[played.returns >= agents.level].mean()
        self.capped = share > 0.5  # whether good episodes run to the time limit
        normal = played.returns[played.capped == self.capped]
        self.usual = np.quantile(normal, 0.1) if max(share, 1 - share) >= _ALIKE else -np.inf

    def fails(self, seeds: Array, played: Episodes) -> Array:
        """A start that is merely hard excuses a low return: random actions earn that much less from it too."""
        if (low := played.returns < self.threshold).any():
            chance = self.pool.play(RandomPolicy(self.pool.simulator.schema.actions), seeds[low].repeat(_DRAWS))
            low[low] = played.returns[low] < chance.returns.reshape(-1, _DRAWS).min(axis=1) + self.kept
        return np.asarray(low | ((played.capped != self.capped) & (played.returns < self.usual)))

    def tried(self, policy: Policy, seeds: Array) -> Array:
        return self.fails(seeds, self.pool.play(policy, seeds)) if len(seeds) else np.zeros(0, dtype=bool)


def failures(agents: Survey, tree: Tree) -> Failures:
    parts = agents.part(0), agents.part(1)
    seeds, played = np.concatenate([part.seeds for part in parts]), Episodes.join([part.episodes for part in parts])
    standard = _Standard(agents, played)
    failed, starts = standard.fails(seeds, played), _starts(played)
    ranked = np.lexsort((played.returns, ~failed))
    _, distinct = np.unique(np.column_stack([starts, played.lengths])[ranked], return_index=True, axis=0)
    worst = ranked[np.sort(distinct)[:_WORST]]
    trees = agents.pool.play(tree, seeds[worst])
    figures = played.returns[worst], trees.returns, failed[worst], standard.fails(seeds[worst], trees)
    episodes = [
        BadEpisode(seed, dict(zip(tree.schema.names, start, strict=True)), *rest)
        for seed, start, *rest in zip(*(part.tolist() for part in (seeds[worst], starts[worst], *figures)), strict=True)
    ]
    rules = list(_bad_starts(agents, tree, standard, starts, failed)) if failed.any() else []
    return Failures(len(seeds), int(failed.sum()), standard.threshold, episodes, rules)


def _starts(played: Episodes) -> Array:
    return played.steps.take(played.steps.step == 0).by_episode().observations


def _bad_starts(agents: Survey, tree: Tree, standard: _Standard, starts: Array, failed: Array) -> Iterator[BadStarts]:
    """Starts near the failures sharpen the rules. Each rule is then tested on starts that played no part in it."""
    from scipy.spatial import KDTree

    schema, simulator, count = tree.schema, agents.pool.simulator, int(np.clip(agents.size // 3, *_TRIED))
    seeds = agents.fresh_seeds()[: min(_STARTS, 20 * agents.size)]
    offered = _starts(play(simulator, RandomPolicy(schema.actions), seeds, len(seeds), limit=1))
    if not simulator.repeats or not np.ptp(offered, axis=0).any():
        return
    unused, scale = np.ones(len(seeds), dtype=bool), scales(offered)

    def tried(rows: Array) -> Array:
        unused[rows] = False
        return standard.tried(agents.policy, seeds[rows])

    def some(box: Region, inside: bool) -> Array:
        return np.flatnonzero(unused & (contains(box, offered) == inside))[:count]

    near = np.argsort(KDTree(starts[failed] / scale).query(offered[: len(seeds) // 2] / scale)[0])[: 2 * count]
    starts, failed = np.concatenate([starts, offered[near]]), np.concatenate([failed, tried(near)])
    for box in Boxes(schema, starts, failed).best(_RULES):
        rows = some(box, True)
        starts, failed = np.concatenate([starts, offered[rows]]), np.concatenate([failed, tried(rows)])
    for box in Boxes(schema, starts, failed).best(_RULES):
        rows = some(box, True)
        inside, outside = tried(rows), tried(some(box, False))
        if _more_often(inside, outside):
            trees = standard.tried(tree, seeds[rows])
            share, case = float(contains(box, offered).mean()), Case(int(seeds[rows[inside.argmax()]]), agent=True)
            rates = float(inside.mean()), float(outside.mean()), float(trees.mean())
            yield BadStarts(rule_text(box, schema), named_ranges(box, schema), share, len(rows), *rates, case)


def _more_often(inside: Array, outside: Array) -> bool:
    """Fisher's exact test, one-sided."""
    from scipy.stats import hypergeom

    counts = len(inside) + len(outside), inside.sum() + outside.sum(), len(inside)
    return bool(inside.any() and hypergeom.sf(inside.sum() - 1, *counts) < SIGNIFICANCE)
