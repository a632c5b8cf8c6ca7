"""Labelled states: what a tree is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tuil_core.schema import Actions, Array


@dataclass(frozen=True)
class Dataset:
    """Features (n, F), the best action for each row, and what a mistake there costs."""

    observations: Array
    labels: Array
    weights: Array

    @classmethod
    def unweighted(cls, observations: Array, labels: Array) -> Self:
        return cls(observations, labels, np.ones(len(labels)))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*((part.observations, part.labels, part.weights) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Any) -> Self:
        return type(self)(self.observations[rows], self.labels[rows], self.weights[rows])

    def thinned(self, most: int) -> Self:
        """At most `most` rows, the same ones every time."""
        return self if len(self) <= most else self.take(np.sort(np.random.default_rng(0).choice(len(self), most, False)))

    def normalised(self) -> Self:
        """With weights of mean 1. Where all are zero, every row counts alike."""
        mean = self.weights.mean()
        return replace(self, weights=self.weights / mean if mean > 0 else np.ones(len(self)))

    def losses(self, taken: Array, actions: Actions) -> Array:
        """What taking these actions costs in each row."""
        if actions.continuous:
            return np.asarray(self.weights * np.square((taken - self.labels) / actions.span).sum(axis=1))
        return np.asarray(self.weights * (taken != self.labels))

    def best_action(self, actions: Actions) -> Any:
        """The single action that costs least over all the rows."""
        weights = self.normalised().weights
        if actions.continuous:
            return np.average(self.labels, axis=0, weights=weights)
        return actions.values[int(np.bincount(actions.index(self.labels), weights).argmax())]
