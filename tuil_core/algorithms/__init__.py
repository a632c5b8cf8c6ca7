"""An algorithm is a generator of candidate trees. Validating, choosing and saving them happens outside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from tuil_core.base.settings import Settings

if TYPE_CHECKING:
    from tuil_core.algorithms.common import Candidate, Problem
    from tuil_core.base.progress import Progress


@dataclass(frozen=True)
class Algorithm:
    """What an algorithm needs, and the settings that only some algorithms have. Its code is the module `name`."""

    name: str
    settings: tuple[str, ...]
    takes_demos: bool = False
    needs_env: bool = True
    rollouts: Literal["never", "without values", "later", "always"] = "never"  # when it must restore states
    searches: bool = False  # it chooses its own size, and paces itself under a time limit

    def candidates(self, problem: "Problem", settings: Settings) -> "Iterator[Candidate | Progress]":
        """Loaded late, so that listing the algorithms costs nothing."""
        yield from import_module(f"{__name__}.{self.name}").candidates(problem, settings)


_CART = ("preset", "ccp_alpha")
_COSTS = (*_CART, "beta", "cost_rollouts")
ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (
        Algorithm("auto", ("budget",), searches=True),
        Algorithm("bc", _CART, takes_demos=True, needs_env=False),
        Algorithm("dagger", (*_CART, "beta")),
        Algorithm("aggrevate", (*_COSTS, "expert_bias"), rollouts="always"),
        Algorithm("viper", _COSTS, rollouts="without values"),
        Algorithm("gail", (*_CART, "query_expert"), takes_demos=True),
        Algorithm("hybrid", (*_COSTS, "expert_bias"), rollouts="later"),
    )
}


def users_of(setting: str) -> list[str]:
    """The algorithms that a setting applies to."""
    return [name for name, algorithm in ALGORITHMS.items() if setting in algorithm.settings] or list(ALGORITHMS)
