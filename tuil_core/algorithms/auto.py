"""tuil's own method: imitate for good starts, search on return, then take out what return does not need."""

import math
from collections.abc import Iterator
from dataclasses import replace

from tuil_core.algorithms import ladder
from tuil_core.algorithms.learner import Candidate
from tuil_core.events import Progress
from tuil_core.schema import Array
from tuil_core.scores import paired_z
from tuil_core.search.contest import Allowance, Contest
from tuil_core.search.moves import Limits
from tuil_core.search.tidy import plain, prunings, shorten
from tuil_core.task import Task
from tuil_core.tree import Nodes, Tree
from tuil_core.workers import Arena

# Steps for the search, by (batch simulator, size given).
BUDGETS = {(True, False): 130e6, (True, True): 450e6, (False, False): 2e6, (False, True): 3e6}
_STEPS_A_SECOND = {True: 30e6, False: 0.1e6}  # what a time limit is planned for; the clock has the last word
_IMITATED, _SEARCHED = 0.15, 0.9  # progress at the end of each part
_LARGEST_SEARCHED = 127


def candidates(task: Task) -> Iterator[Candidate | Progress]:
    return ladder.explain(task) if task.settings.objective == "fidelity" else _Auto(task).run()


class _Auto:
    latest: Candidate

    def __init__(self, task: Task) -> None:
        self.task, self.settings = task, task.settings
        self.contest = Contest(Arena(task.workers), task.rng)
        self.limit = self.settings.time_limit or math.inf
        self.budget = BUDGETS[task.simulator.batched, bool(self.settings.max_nodes)]
        if self.settings.budget is not None or self.settings.time_limit:
            asked = math.inf if self.settings.budget is None else self.settings.budget
            self.budget = min(asked, self.limit * _STEPS_A_SECOND[task.simulator.batched])
        self.found: list[Nodes] = []  # the best first, within each size

    def run(self) -> Iterator[Candidate | Progress]:
        task, imitated = self.task, []
        if self.budget > 10 * BUDGETS[False, False] or not task.simulator.batched:
            task.workers.warm_up("tuil_core.search.tournament")
        for number, self.latest in enumerate(ladder.imitate(task), start=1):
            imitated.append(self.latest.grown.simplified())
            yield replace(self.latest, progress=_IMITATED * number / (number + 4))
            if task.seconds > 0.4 * self.limit:
                break
        self.found = sorted((tree.nodes for tree in imitated), key=self._shortfall)
        if self.budget:
            yield from self._search(len(self.found[0]))
            yield Progress("Simplifying", _SEARCHED)
            yield from self._finalists()

    def _offer(self, tree: Tree, stage: str, progress: float, *, finalist: bool = False) -> Candidate:
        return replace(self.latest, grown=tree, stage=stage, progress=progress, finalist=finalist)

    def _validate(self, tree: Nodes) -> Array:
        return self.task.validate(Tree(self.task.schema, tree))

    def _shortfall(self, tree: Nodes) -> tuple[float, int]:
        return -self._validate(tree).mean(), len(tree)

    def _search(self, needed: int) -> Iterator[Candidate]:
        """With a size, one tournament at it. Without, one at each size that imitation suggests may matter."""
        from tuil_core.search.tournament import tournament

        task, settings = self.task, self.settings
        rungs = ladder.sizes(task)
        enough = next(size for size in rungs if size >= min(rungs[-1], max(needed, ladder.ALWAYS_TRIED)))
        sizes = rungs[-1:] if settings.max_nodes else [size for size in rungs if size <= enough]
        self.found = [tree for tree in self.found if len(tree) <= sizes[-1]]
        sizes = sizes[-5:] if task.simulator.batched else sizes[-2:]
        stages = (6 if len(sizes) == 1 else 3) if task.simulator.batched else (3 if len(sizes) == 1 else 2)
        weights = [min(size - 1, 8) or 1 for size in sizes]
        for place, size in enumerate(sizes):
            seconds = max(0.0, 0.85 * self.limit - task.seconds) * weights[place] / sum(weights[place:])
            steps = 0.9 * self.budget * weights[place] / sum(weights) * min(1, _LARGEST_SEARCHED / size) ** 2
            limits = Limits(size, settings.max_depth, settings.splits == "oblique")
            starts = sorted((tree for tree in dict.fromkeys(self.found) if len(tree) <= size), key=self._shortfall)
            if not starts or not seconds:
                continue
            stages_run = tournament(self.contest, starts, limits, Allowance(steps, seconds), stages, task.expert_level)
            for stage, (trees, settled) in enumerate(stages_run, start=1):
                done = (sum(weights[:place]) + weights[place] * stage / stages) / sum(weights)
                best = plain(Tree(task.schema, trees[0]), self.latest.data.observations)
                yield self._offer(best, "search", _IMITATED + (_SEARCHED - _IMITATED) * done)
                if settled or stage == stages:
                    self.found = [*trees[:4], *self.found]
                if settled:
                    return

    def _finalists(self) -> Iterator[Candidate]:
        """The best tree of each size, among those found and the best one's prunings, with short numbers."""
        task, contest = self.task, self.contest
        episodes = min(contest.episodes(Allowance(0.004 * self.budget)), 6_000)
        contest.allow(Allowance(math.inf, self.limit - task.seconds))
        best = Tree(task.schema, self.found[0])
        pruned = []
        for tree in prunings(contest, best, episodes) if len(best) <= _LARGEST_SEARCHED else ():
            pruned.append(tree.nodes)
            if contest.exhausted or paired_z(task.validate(tree), task.validate(best)) < -3:
                break
        pool, chosen = [*self.found, *pruned], dict[int, Tree]()
        if self.settings.max_nodes and not task.simulator.batched:  # too slow to tidy what cannot win
            pool = [tree for tree in pool if paired_z(self._validate(tree), self._validate(best.nodes)) >= -2]
        record = -math.inf
        for size in sorted(set(map(len, pool))):
            ranked, returns = contest.rank([tree for tree in pool if len(tree) == size][:4], episodes / 2)
            if returns.mean() > record or size == len(best):
                chosen[size], record = Tree(task.schema, ranked[0]), max(record, returns.mean())
        for tree in chosen.values():
            effort = int(max(20, min(episodes / (1 if tree.nodes == best.nodes else 4), 2_000)))
            yield self._offer(shorten(contest, tree, effort), "tidy", 1.0, finalist=True)
