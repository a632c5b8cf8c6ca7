"""Imitate faithfully, search on return, or the one and then the other."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace

from tuil_core.algorithms.auto.faithful import FaithfulImitation
from tuil_core.algorithms.auto.imitation import ALWAYS_TRIED, LARGEST_UNASKED, imitate
from tuil_core.algorithms.common import Candidate, Problem
from tuil_core.algorithms.common.objective import Agreement
from tuil_core.base.arrays import Array
from tuil_core.base.progress import Progress
from tuil_core.base.settings import Settings
from tuil_core.base.statistics import paired_z
from tuil_core.envs.simulator import Simulator
from tuil_core.search.evaluator import Allowance, Evaluator
from tuil_core.search.stages import search_in_stages
from tuil_core.search.tidy import prunings, shorten
from tuil_core.tree import Nodes, Tree
from tuil_core.tree.digits import plain

# Steps for the search, by (batch simulator, size given).
BUDGETS = {(True, False): 130e6, (True, True): 450e6, (False, False): 2e6, (False, True): 3e6}
_IMITATED, _SEARCHED = 0.15, 0.9  # progress at the end of each part
_LARGEST_SEARCHED = 127


def candidates(problem: Problem, settings: Settings) -> Iterator[Candidate | Progress]:
    """`return` goes straight to the search. `both` turns to it only if no faithful tree keeps the expert's return."""
    if settings.objective == "return":
        yield from _earn(problem, settings)
        return
    if not problem.simulator.batched:
        problem.sampler.pool.warm_up("tuil_core.search.stages")
    yield from (imitation := FaithfulImitation(problem, settings)).candidates()
    if problem.seconds < (settings.time_limit or math.inf) and not imitation.objective.keeps_return(imitation.best):
        for item in _earn(replace(problem, family=replace(problem.family, price=0)), settings, imitation.objective):
            yield replace(item, finalist=False) if isinstance(item, Candidate) else item


def _earn(problem: Problem, settings: Settings, enough: Agreement | None = None) -> Iterator[Candidate | Progress]:
    """Imitate for good starts, search on return, then take out what return does not need.

    It stops at an imitation that keeps the return as far as `enough` asks.
    """
    budget, found = _budget(problem.simulator, settings), list[Nodes]()
    if budget.steps > 10 * BUDGETS[False, False] or not problem.simulator.batched:
        problem.sampler.pool.warm_up("tuil_core.search.stages")

    for number, latest in enumerate(imitate(problem, settings), start=1):
        found.append((tree := latest.grown.simplified()).nodes)
        yield replace(latest, progress=_IMITATED * number / (number + 4))
        if enough and enough.keeps_return(tree) and enough.keeps_return(enough.best([tree])):
            return
        if problem.seconds > 0.4 * budget.seconds:
            break
    if not budget.steps:
        return

    evaluator, found = Evaluator(problem.sampler.pool, problem.seeds.rng), _best_first(problem, found)
    for best, done in _search(problem, evaluator, budget, found):
        tree = plain(Tree(problem.family.schema, best), latest.data.observations)
        yield replace(latest, grown=tree, stage="search", progress=_IMITATED + (_SEARCHED - _IMITATED) * done)

    yield Progress("Simplifying", _SEARCHED)
    for tree in _finalists(problem, evaluator, budget, found):
        yield replace(latest, grown=tree, stage="tidy", progress=1.0, finalist=True)


def _budget(simulator: Simulator, settings: Settings) -> Allowance:
    """A time limit is planned for at the simulator's declared speed, and the clock has the last word."""
    seconds = settings.time_limit or math.inf
    if settings.budget is None and not settings.time_limit:
        return Allowance(BUDGETS[simulator.batched, bool(settings.max_nodes)])
    return Allowance(
        min(math.inf if settings.budget is None else settings.budget, seconds * simulator.steps_a_second), seconds
    )


def _returns(problem: Problem, tree: Nodes) -> Array:
    return problem.validator.returns(Tree(problem.family.schema, tree))


def _best_first(problem: Problem, trees: Iterable[Nodes]) -> list[Nodes]:
    return sorted(trees, key=lambda tree: (-_returns(problem, tree).mean(), len(tree)))


def _sizes_to_search(problem: Problem, needed: int) -> list[int]:
    """The size that was asked for, or else the last few up to the one that imitation needed."""
    sizes = problem.family.sizes(LARGEST_UNASKED)
    if problem.family.max_nodes:
        return sizes[-1:]
    enough = min(bisect_left(sizes, max(needed, ALWAYS_TRIED)), len(sizes) - 1)
    return sizes[: enough + 1][-5 if problem.simulator.batched else -2 :]


def _search(
    problem: Problem, evaluator: Evaluator, budget: Allowance, found: list[Nodes]
) -> Iterator[tuple[Nodes, float]]:
    """The best tree after each stage, with the share of the work done. Each size's best go to the front of `found`."""
    sizes = _sizes_to_search(problem, len(found[0]))
    found[:] = [tree for tree in found if len(tree) <= sizes[-1]]
    stages = (6 if len(sizes) == 1 else 3) if problem.simulator.batched else (3 if len(sizes) == 1 else 2)
    shares = [min(size - 1, 8) or 1 for size in sizes]
    for index, (size, share) in enumerate(zip(sizes, shares, strict=True)):
        starts = _best_first(problem, (tree for tree in dict.fromkeys(found) if len(tree) <= size))
        steps = 0.9 * budget.steps * share / sum(shares) * min(1, _LARGEST_SEARCHED / size) ** 2
        seconds = (0.85 * budget.seconds - problem.seconds) * share / sum(shares[index:])
        if not starts or seconds <= 0:
            continue
        family, allowance = problem.family.of_size(size), Allowance(steps, seconds)
        results = search_in_stages(evaluator, starts, family, allowance, stages, problem.baseline.level)
        for stage, (trees, solved) in enumerate(results, start=1):
            yield trees[0], (sum(shares[:index]) + share * stage / stages) / sum(shares)
            if solved:
                break
        found[:0] = trees[:4]
        if solved:
            return


def _finalists(problem: Problem, evaluator: Evaluator, budget: Allowance, found: list[Nodes]) -> Iterator[Tree]:
    """The best tree of each size, among those found and the best one's prunings, with short numbers."""
    episodes, best = min(evaluator.episodes(budget.share(0.004)), 6_000), Tree(problem.family.schema, found[0])
    evaluator.allow(Allowance(math.inf, budget.seconds - problem.seconds))
    trees, earned = list(found), _returns(problem, best.nodes)
    for pruned in prunings(evaluator, best, episodes) if len(best) <= _LARGEST_SEARCHED else ():
        trees.append(pruned.nodes)
        if evaluator.exhausted or paired_z(_returns(problem, pruned.nodes), earned) < -3:
            break
    if problem.family.max_nodes and not problem.simulator.batched:  # too slow to tidy what cannot win
        trees = [tree for tree in trees if paired_z(_returns(problem, tree), earned) >= -2]
    chosen, record = [], -math.inf
    for size in sorted(set(map(len, trees))):
        ranked, returns = evaluator.rank([tree for tree in trees if len(tree) == size][:4], episodes / 2)
        if returns.mean() > record or size == len(best):
            chosen.append(Tree(best.schema, ranked[0]))
            record = max(record, returns.mean())
    for tree in chosen:
        yield shorten(evaluator, tree, int(max(20, min(episodes / (1 if tree == best else 4), 2_000))))
