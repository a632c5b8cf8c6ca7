"""What each part of an audit finds. Every share is between 0 and 1, and None stands for what was not measured."""

from dataclasses import dataclass
from typing import Literal

NOTICEABLE = 0.02  # the share of an agent's actions that a feature has to change to be worth a word
Role = Literal["unused", "needed", "not needed", "unclear", "irrelevant", "harmful"]


@dataclass(frozen=True)
class Case:
    """What the debugger shows for it: a step of the agent's or the tree's episode, or else a single state."""

    seed: int | None = None
    step: int = 0
    agent: bool = False
    state: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Effect:
    """The mean change in an episode's return, with its standard error.

    It is `real` if luck does not explain it, and `material` if it is large enough for a finding.
    """

    mean: float
    error: float
    real: bool
    material: bool

    @property
    def improves(self) -> bool:
        return self.real and self.material and self.mean > 0


@dataclass(frozen=True)
class LeafFigures:
    """The shares of the agent's and of the tree's states that reach a leaf, and the agreement over both."""

    node: int
    rule: str
    action: str
    agent_share: float
    tree_share: float | None
    agreement: float | None
    case: Case | None


@dataclass(frozen=True)
class Difference:
    """A region in which the agent mostly takes another action than the tree or, in a fault, than a better policy.

    The actions are those of a typical state. `effect` is that of taking the other action in place of the agent's.
    """

    rule: str
    ranges: dict[str, tuple[float | None, float | None]]  # above the first, and at most the second
    agent_action: str
    other_action: str
    agent_share: float
    tree_share: float | None
    disagreement: float
    effect: Effect | None
    fault: bool  # the agent's own action is the worse one
    copied: bool  # and the tree takes it too
    case: Case


@dataclass(frozen=True)
class Reliance:
    """How often an action depends on a feature, and what the agent earns with that feature held at its median."""

    feature: str
    agent: float | None
    tree: float
    effect: Effect | None = None
    role: Role | None = None

    @property
    def fault(self) -> bool:
        return self.role in ("irrelevant", "harmful")


@dataclass(frozen=True)
class BadEpisode:
    seed: int
    start: dict[str, float]
    agent_return: float
    tree_return: float
    agent_fails: bool
    tree_fails: bool


@dataclass(frozen=True)
class BadStarts:
    """A rule on the start, and how often fresh episodes fail: within it, elsewhere, and the tree's within it."""

    rule: str
    ranges: dict[str, tuple[float | None, float | None]]
    share: float
    episodes: int
    failing: float
    failing_elsewhere: float
    tree_failing: float
    case: Case


@dataclass(frozen=True)
class Failures:
    """An episode fails below the `threshold` return, unless its start is hard, or if it ends oddly and earns less."""

    episodes: int
    failed: int
    threshold: float
    worst: list[BadEpisode]
    starts: list[BadStarts]


@dataclass(frozen=True)
class Recurrence:
    """In how many trees from other seeds a test splits its states alike, or a leaf's states get the same action."""

    node: int
    leaf: bool
    text: str
    share: float
    count: int


@dataclass(frozen=True)
class Stability:
    """For each other seed, the size of its tree and its agreement with this one."""

    seeds: list[int]
    sizes: list[int]
    agreements: list[float]
    nodes: list[Recurrence]
