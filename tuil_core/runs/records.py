"""What a run keeps: its rounds, its result and a few episodes."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Annotated, Any, Self, TypeVar

import msgspec
import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import printable
from tuil_core.base.schema import Schema
from tuil_core.base.statistics import Finite, Score
from tuil_core.tree import Tree

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Round:
    """A candidate tree with its validation scores. The counts and seconds are totals up to this round."""

    number: int
    stage: str
    tree: Tree
    raw_nodes: int  # before simplification
    returns: Array  # one for each validation episode; none without an environment
    fidelity: Finite | None
    samples: int
    env_steps: int
    seconds: Finite
    changed_labels: Finite | None = None
    own_fidelity: Finite | None = None

    @cached_property
    def score(self) -> Score | None:
        return Score.of(self.returns) if len(self.returns) else None

    def to_json(self) -> dict[str, Any]:
        plain = {column.name: getattr(self, column.name) for column in fields(self)}
        return plain | {"tree": self.tree.to_json(), "returns": self.returns.tolist()}

    @classmethod
    def from_json(cls, schema: Schema, data: dict[str, Any]) -> Self:
        plain = (column for column in fields(cls) if column.name not in ("tree", "returns"))
        figures: dict[str, Any] = {column.name: msgspec.convert(data.get(column.name), column.type) for column in plain}
        returns = np.array(msgspec.convert(data["returns"], list[Finite]))
        return cls(**figures, tree=Tree.from_json(schema, data["tree"]), returns=returns)


@dataclass(frozen=True)
class EnvRecord:
    """How a run found its environment: a hash of the user's code, the horizon, and the folder of `module:Id`."""

    code: str
    horizon: Annotated[int, msgspec.Meta(ge=1)]
    folder: str | None = None


@dataclass(frozen=True)
class FrontierPoint:
    """The best tree of one size, scored on the test episodes."""

    round: int
    nodes: int
    score: Score | None
    fidelity: Finite | None
    own_fidelity: Finite | None = None
    terms: int | None = None


@dataclass(frozen=True)
class Result:
    """The final tree's figures. `score` is missing until it has played the test episodes.

    `fidelity` is its agreement with the expert on the expert's own test states, or with the recordings.
    `own_fidelity` is its agreement with the expert on the states that the tree itself reaches.
    `changed_labels` is the share of its round's measured states that the costs labelled otherwise than the expert.
    `costly_disagreement` is the share of the tree's states in which it disagrees, and that loses return.
    """

    round: int
    nodes: int
    raw_nodes: int
    depth: int
    samples: int
    env_steps: int
    expert_queries: int
    seconds: Finite
    score: Score | None = None
    expert_score: Score | None = None
    fidelity: Finite | None = None
    own_fidelity: Finite | None = None
    frontier: tuple[FrontierPoint, ...] = ()
    changed_labels: Finite | None = None
    terms: int | None = None
    costly_disagreement: Finite | None = None
    random_return: Finite | None = None

    @staticmethod
    def flatten(result: "Result | None") -> dict[str, Any]:
        plain = (column.name for column in fields(Result) if column.name not in ("score", "expert_score", "frontier"))
        expert = result.expert_score if result else None
        return {
            **{name: getattr(result, name, None) for name in plain},
            **flatten_score(result.score if result else None),
            "expert_return": expert and expert.mean,
            "expert_std": expert and expert.std,
            "expert_episodes": expert and expert.episodes,
        }


def least_agreement(item: Result | FrontierPoint | Round) -> float | None:
    """The lower of the agreements on the expert's states and on the tree's."""
    return min((share for share in (item.fidelity, item.own_fidelity) if share is not None), default=None)


def level(item: Round | FrontierPoint) -> float:
    """What a chart shows for it: the mean return or, without an environment, the agreement."""
    return item.score.mean if item.score else item.fidelity or 0


def flatten_score(score: Score | None) -> dict[str, Any]:
    return {
        "mean_return": score and score.mean,
        "std_return": score and score.std,
        "interval_95": score and list(score.interval),
        "worst_return": score and score.worst,
        "episodes": score and score.episodes,
        "capped_episodes": score and score.capped,
    }


@dataclass(frozen=True, eq=False)
class Episode:
    """A row for each step. With no environment it is the rows of a table, and has no seed or rewards."""

    title: str
    seed: int | None
    observations: Array
    actions: Array
    rewards: Array | None = None
    expert_actions: Array | None = None
    expert_values: Array | None = None

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def total(self) -> float | None:
        return None if self.rewards is None else float(self.rewards.sum())

    def after(self, earlier: "Episode", steps: int) -> Self:
        """This episode with the first steps of another in front. A column that either lacks is left out."""
        joined: dict[str, Any] = {}
        for column in fields(self)[2:]:
            old, new = getattr(earlier, column.name), getattr(self, column.name)
            joined[column.name] = None if old is None or new is None else np.concatenate([old[:steps], new])
        return replace(self, **joined) if steps else self


def episodes_to_arrays(episodes: list[Episode]) -> dict[str, Any]:
    return {f"{index}.{name}": value for index, episode in enumerate(episodes) for name, value in vars(episode).items()}


def episodes_from_arrays(schema: Schema, arrays: dict[str, Any]) -> list[Episode]:
    episodes: list[Episode] = []
    while f"{len(episodes)}.title" in arrays:
        part = {column.name: arrays.get(f"{len(episodes)}.{column.name}") for column in fields(Episode)}
        episodes.append(_episode(schema, part))
    return episodes


def _episode(schema: Schema, part: dict[str, Any]) -> Episode:
    observations, actions = schema.check(part["observations"], part["actions"])
    if not (steps := len(actions)):
        raise ValueError("an episode has no steps")
    return Episode(
        printable(part["title"]),
        _optional(int, part["seed"]),
        observations,
        actions,
        _optional(lambda rewards: rewards.astype(np.float64).reshape(steps), part["rewards"]),
        _optional(lambda labels: schema.check(observations, labels)[1], part["expert_actions"]),
        _optional(lambda q: q.astype(np.float64).reshape(steps, len(schema.actions.names)), part["expert_values"]),
    )


def _optional(convert: Callable[[Any], Value], value: Any) -> Value | None:
    return None if value is None else convert(value)
