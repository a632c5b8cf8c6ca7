"""A tree made for one schema, acting in an environment that has another."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tuil_core.base.actions import ActionSpace
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.names import OBSERVATION, Source, by_name, by_order, find, listed, look_up
from tuil_core.base.policy import Policy, Step
from tuil_core.base.schema import Feature, Schema
from tuil_core.tree.nodes import Action
from tuil_core.tree.tree import Tree

_REMEDY = "Give --feature-names with the tree's names for the environment's features, in their order."


@dataclass(frozen=True)
class Transferred(Policy):
    """`words` renumbers each feature whose words the two list differently. `answers` has each leaf's action.

    Where the tree takes a discrete state as one number, `strides` pack the environment's features into it.
    """

    tree: Tree
    sources: list[Source]
    words: dict[int, Array]
    answers: Array
    strides: Array | None = None

    @classmethod
    def of(cls, tree: Tree, target: Schema, *, in_order: bool = False) -> Self:
        """Features are matched by name unless `in_order`. Actions are matched by their words, or else their values."""
        own = tree.schema
        leaves = {index: action_in(target.actions, leaf.action, own.actions) for index, leaf in tree.leaves()}
        spare = next(iter(leaves.values()))
        answers = target.actions.batch([leaves.get(index, spare) for index in range(len(tree))])
        if target.features[0].size and len(own.names) == 1 and find(own.names[0].removesuffix("_0"), OBSERVATION):
            return cls(tree, [Source(0)], {}, answers, np.array([[feature.stride] for feature in target.features]))
        sources = list(map(Source, range(len(own.features)))) if in_order else sources_of(own, target)
        pairs = enumerate(zip(own.features, sources, strict=True))
        return cls(tree, sources, {i: _words(f, target.features[at]) for i, (f, (at, _)) in pairs if f.worded}, answers)

    def choose(self, step: Step) -> Array:
        observations = step.observations if self.strides is None else step.observations @ self.strides
        columns, factors = zip(*self.sources, strict=True)
        features = (observations[:, columns] * factors).astype(np.float32)
        for index, numbers in self.words.items():
            features[:, index] = numbers[features[:, index].astype(np.intp)]
        return np.asarray(self.answers[self.tree.apply(features)])


def sources_of(own: Schema, target: Schema) -> list[Source]:
    """For each of a tree's features, the environment's feature and the factor to the tree's unit.

    The tree's names were a table's headers, so they are read as they would have been beside the environment.
    """
    for names in (own.names, [feature.original or feature.name for feature in own.features]):
        found = {s.column: Source(at, 1 / s.factor) for at, s in enumerate(by_name(target.features, names)) if s}
        if len(found) == len(names):
            return [found[index] for index in range(len(names))]
    if len(own.features) == len(target.features) and (order := by_order(target.features, own.names)):
        return list(map(Source, np.argsort(order).tolist()))
    missing = listed([name for index, name in enumerate(own.names) if index not in found])
    message = f"The tree needs {missing}, and the environment has {listed(target.names)}."
    raise InputError(message, _REMEDY, "feature_names")


def _words(own: Feature, target: Feature) -> Array:
    numbers = [look_up(word, own.labels) for word in target.labels]
    if not numbers or None in numbers:
        theirs = listed(target.labels) or "a number"
        raise InputError(f"To the tree {own.name} is {listed(own.labels)}, and in the environment it is {theirs}.")
    return np.array(numbers)


def action_in(target: ActionSpace, action: Action, own: ActionSpace) -> Action:
    """One of a tree's actions as the environment takes it."""
    given: Any = own.labels[own.index(action)] if own.labels else action
    if isinstance(given, str):
        found = (look_up(word, target.names) for word in (given, own.describe(action)) if not target.continuous)
        if (index := next((index for index in found if index is not None), None)) is not None:
            return target.values[index]
        hint = f"It has {listed(target.names)}. Give --action-names with the tree's words for them, in that order."
        raise InputError(f"The environment has no action called {given!r}.", hint, "action_names")
    values = np.ravel(given)
    if (own.continuous and not target.continuous) or len(values) != target.width or not target.permits(values).all():
        limits = [f"{low:g} to {high:g}" for low, high in zip(target.low, target.high, strict=True)]
        message = f"The tree may choose {own.describe(action)}, which the environment does not take."
        raise InputError(message, f"It takes {listed(limits or list(map(str, target.values)))}.", "env")
    return tuple(target.clip(values).tolist()) if target.continuous else int(given)
