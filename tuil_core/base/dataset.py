"""Labelled states: what a tree is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array
from tuil_core.base.schema import Schema


@dataclass(frozen=True)
class Dataset:
    """Features (n, F), the best action for each row, and what a mistake there costs.

    Where mistakes differ, `costs` (n, actions) says what each action loses, and `weights` is the most.
    """

    observations: Array
    labels: Array
    weights: Array
    costs: Array | None = None

    @classmethod
    def unweighted(cls, observations: Array, labels: Array) -> Self:
        return cls(observations, labels, np.ones(len(labels)))

    @classmethod
    def empty(cls, schema: Schema) -> Self:
        return cls.unweighted(schema.encode([]), schema.actions.batch([]))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(column) for column in columns if column[0] is not None))

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Any) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values() if column is not None))

    def thinned(self, most: int) -> Self:
        """At most `most` rows, the same ones every time."""
        if len(self) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self), most, replace=False)))

    def normalised(self, mean: float = 1.0) -> Self:
        """With weights of this mean. Where all are zero, every row counts alike."""
        if not (now := self.weights.mean()) > 0:
            return replace(self, weights=np.full(len(self), mean), costs=None)
        costs = None if self.costs is None else self.costs * (mean / now)
        return replace(self, weights=self.weights * (mean / now), costs=costs)

    def with_costs(self, actions: ActionSpace) -> Self:
        """The same rows in a form that joins those with costs."""
        if actions.continuous or self.costs is not None:
            return self
        return replace(self, costs=self.weights[:, None] * (self.labels[:, None] != actions.choices))

    def as_votes(self, actions: ActionSpace) -> "Dataset":
        """A row for each action, weighted by what it saves over the worst. The majority is then the cheapest action."""
        if self.costs is None:
            return self
        savings = self.weights[:, None] - self.costs
        rows, choices = savings.clip(0).nonzero()
        return Dataset(self.observations[rows], actions.choices[choices], savings[rows, choices])

    def losses(self, taken: Array, actions: ActionSpace) -> Array:
        """What taking these actions costs in each row."""
        if self.costs is not None:
            return np.asarray(self.costs[np.arange(len(self)), actions.index(taken)])
        return np.asarray(self.weights * np.square(actions.differences(taken, self.labels)).sum(axis=1))

    def best_action(self, actions: ActionSpace) -> Any:
        """The single action that costs least over all the rows."""
        votes = self.normalised().as_votes(actions)
        return actions.mean(votes.labels, votes.weights)
