"""Which round's tree a run keeps. Every choice is made on validation episodes."""

import numpy as np

from tuil_core.records import Round
from tuil_core.rollout import validation_seeds
from tuil_core.schema import Array
from tuil_core.scores import CLEARLY_WORSE, HARDLY_WORSE, paired_z
from tuil_core.task import Task
from tuil_core.workers import Arena

_AS_GOOD = 0.01  # among imitation rounds, a smaller tree wins if it is within this share of the best
_CONTENDERS = 4


class Selection:
    leader: Round  # the best so far, by the scores that each round already has

    def __init__(self, task: Task) -> None:
        self.task = task
        self.rounds: list[Round] = []
        self.finalists: list[Round] = []

    def add(self, round_: Round, *, finalist: bool) -> None:
        self.leader = max(self.leader, round_, key=self._merit) if self.rounds else round_
        self.rounds.append(round_)
        if finalist:
            self.finalists.append(round_)

    @property
    def _by_return(self) -> bool:
        return self.task.world is not None and self.task.settings.objective == "return"

    def _merit(self, round_: Round) -> tuple[float, ...]:
        fidelity = round_.fidelity or 0
        return round_.returns.mean() if self._by_return else fidelity, -len(round_.tree), fidelity

    def winner(self) -> Round:
        """The leading rounds play more episodes, since the best of many noisy scores flatters its tree."""
        task, settings = self.task, self.task.settings
        contenders = self.finalists or self._contenders()
        if len(contenders) == 1 or not self._by_return:
            return max(contenders, key=self._merit)
        count = settings.validation_episodes * (3 if task.quick else 1)
        if self.finalists:
            count = max(count, 3_000 if task.quick else 150)
        seeds = validation_seeds(settings.seed, count, skip=settings.validation_episodes)
        more = Arena(task.workers).returns([round_.tree.nodes for round_ in contenders], seeds)
        returns = np.hstack([[round_.returns for round_ in contenders], more])
        sizes = [len(round_.tree) for round_ in contenders]
        if settings.algo != "auto":
            means = returns.mean(axis=1)
            return contenders[_smallest(np.flatnonzero(_as_good(means, means.max())).tolist(), sizes, means)]
        tolerance = HARDLY_WORSE if settings.max_nodes else CLEARLY_WORSE
        return contenders[smallest_not_worse(sizes, returns, tolerance)]

    def frontier(self, winner: Round) -> list[Round]:
        """The best round of each size, smallest first."""
        ranked = [*sorted(self.finalists or self.rounds, key=self._merit), winner]
        best = {len(round_.tree): round_ for round_ in ranked}
        return [best[size] for size in sorted(best)]

    def _contenders(self) -> list[Round]:
        ranked = sorted(self.rounds, key=self._merit, reverse=True)
        if not self._by_return:
            return ranked[:1]
        close = [round_ for round_ in ranked if paired_z(round_.returns, ranked[0].returns) > -CLEARLY_WORSE]
        leaders = list({round_.tree.nodes: round_ for round_ in close}.values())[:_CONTENDERS]
        best = ranked[0].returns.mean()
        good = [round_ for round_ in ranked if _as_good(round_.returns.mean(), best)]
        return list(dict.fromkeys([*leaders, *sorted(good, key=lambda round_: len(round_.tree))[:_CONTENDERS]]))


def _as_good(means: Array, best: float) -> Array:
    return np.asarray(means >= best - _AS_GOOD * abs(best))


def smallest_not_worse(sizes: list[int], returns: Array, tolerance: float) -> int:
    """The place of the smallest tree that is at most `tolerance` standard errors below the best, episode by episode."""
    means = returns.mean(axis=1)
    close = [place for place, row in enumerate(returns) if paired_z(row, returns[means.argmax()]) >= -tolerance]
    return _smallest(close, sizes, means)


def _smallest(places: list[int], sizes: list[int], means: Array) -> int:
    return min(places, key=lambda place: (sizes[place], -means[place]))
