"""What makes one tree better than another. Every choice is made on validation episodes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tuil_core.algorithms.common.sampling import Sampler
from tuil_core.algorithms.common.validation import Validator
from tuil_core.base.arrays import Array
from tuil_core.base.seeds import validation_seeds
from tuil_core.base.statistics import CLEARLY_WORSE, paired_z
from tuil_core.runs import Round
from tuil_core.search.forests import play_trees
from tuil_core.tree import Tree

_AS_GOOD = 0.01  # among imitation rounds, a smaller tree wins if it is within this share of the best
_CONTENDERS = 4


@dataclass(frozen=True)
class Objective(ABC):
    validator: Validator

    @abstractmethod
    def score(self, tree: Tree) -> float: ...

    def preference(self, round_: Round) -> tuple[float, ...]:
        """A key that is larger for the better round: by score, then the smaller, then the more faithful."""
        return self.score(round_.tree), -len(round_.tree), round_.fidelity or 0

    def choose(self, rounds: list[Round], *, finalists: bool) -> Round:
        """The round to keep. `finalists` says that the algorithm has narrowed them down already."""
        return max(rounds, key=self.preference)


class Agreement(Objective):
    """With the expert in its states and in the tree's, whichever is lower."""

    def score(self, tree: Tree) -> float:
        return self.worth(tree, self.validator.least_agreement(tree))

    def worth(self, tree: Tree, agreement: float) -> float:
        """The most that a tree with this agreement can score."""
        return agreement

    def prospect(self, tree: Tree) -> float:
        """What it might score with more work."""
        return self.score(tree)

    def best(self, trees: Iterable[Tree]) -> Tree:
        return max(trees, key=lambda tree: (self.score(tree), -len(tree)))

    def keeps_return(self, tree: Tree) -> bool:
        """As far as this objective asks."""
        return True

    def is_met_by(self, tree: Tree) -> bool:
        return self.validator.least_agreement(tree) == 1


@dataclass(frozen=True)
class Return(Objective):
    sampler: Sampler
    run_seed: int
    tolerance: float | None  # standard errors that a smaller tree may lose by, or None for a share of the return

    def score(self, tree: Tree) -> float:
        return float(self.validator.returns(tree).mean())

    def choose(self, rounds: list[Round], *, finalists: bool) -> Round:
        """The leading rounds play more episodes, since the best of many noisy scores flatters its tree."""
        contenders = rounds if finalists else self._contenders(rounds)
        if len(contenders) == 1:
            return contenders[0]
        played, cheap = len(self.validator.seeds), self.sampler.episodes_are_cheap
        count = max(played * (3 if cheap else 1), (3_000 if cheap else 150) * finalists)
        trees = [round_.tree.nodes for round_ in contenders]
        more = play_trees(self.sampler.pool, trees, validation_seeds(self.run_seed, count, skip=played)).returns
        returns = np.hstack([[round_.returns for round_ in contenders], more.reshape(len(trees), count)])
        sizes, means = list(map(len, trees)), returns.mean(axis=1)
        if self.tolerance is None:
            return contenders[_smallest(np.flatnonzero(_as_good(means, means.max())).tolist(), sizes, means)]
        return contenders[smallest_not_worse(sizes, returns, self.tolerance)]

    def _contenders(self, rounds: list[Round]) -> list[Round]:
        ranked = sorted(rounds, key=self.preference, reverse=True)
        close = [round_ for round_ in ranked if paired_z(round_.returns, ranked[0].returns) > -CLEARLY_WORSE]
        leaders = list({round_.tree.nodes: round_ for round_ in close}.values())[:_CONTENDERS]
        good = [round_ for round_ in ranked if _as_good(round_.returns.mean(), ranked[0].returns.mean())]
        return list(dict.fromkeys([*leaders, *sorted(good, key=lambda round_: len(round_.tree))[:_CONTENDERS]]))


def _as_good(means: Array, best: float) -> Array:
    return np.asarray(means >= best - _AS_GOOD * abs(best))


def smallest_not_worse(sizes: list[int], returns: Array, tolerance: float) -> int:
    """The index of the smallest tree that is at most `tolerance` standard errors below the best, episode by episode."""
    means = returns.mean(axis=1)
    close = [index for index, row in enumerate(returns) if paired_z(row, returns[means.argmax()]) >= -tolerance]
    return _smallest(close, sizes, means)


def _smallest(indices: list[int], sizes: list[int], means: Array) -> int:
    return min(indices, key=lambda index: (sizes[index], -means[index]))
