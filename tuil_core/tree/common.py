"""Two trees from different runs under one schema, so that each number in them means the same."""

from dataclasses import replace

import numpy as np

from tuil_core.base.actions import ActionSpace, DiscreteActions
from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.names import listed
from tuil_core.base.schema import Feature, Schema
from tuil_core.tree.nodes import Leaf, Node, Test
from tuil_core.tree.tree import Tree


def in_common(first: Tree, second: Tree) -> tuple[Tree, Tree]:
    """Their schema has the first's features, the numbers and actions of either, and the words that both know."""
    ours, theirs = first.schema, second.schema
    if set(ours.names) != set(theirs.names):
        raise _unlike("The features", ours.names, theirs.names)
    features = tuple(_shared(feature, theirs.features[theirs.names.index(feature.name)]) for feature in ours.features)
    actions, *values = _joined(ours.actions, theirs.actions)
    circles = {(theirs.names[angle.cos], theirs.names[angle.sin]) for angle in theirs.angles}
    angles = tuple(angle for angle in ours.angles if (ours.names[angle.cos], ours.names[angle.sin]) in circles)
    schema = replace(ours, features=features, actions=actions, angles=angles)
    return _translated(first, schema, values[0]), _translated(second, schema, values[1])


def states_in(target: Schema, own: Schema, states: Array) -> Array:
    """States in a schema that has other words for the same features. Those with a word that it lacks are dropped."""
    states, kept = states.copy(), np.ones(len(states), dtype=bool)
    for index, (new, old) in enumerate(zip(target.features, own.features, strict=True)):
        if new.labels and old.labels and new.labels != old.labels:
            numbers = np.array([new.labels.index(word) if word in new.labels else -1 for word in old.labels])
            states[:, index] = numbers[states[:, index].astype(np.intp)]
            kept &= states[:, index] >= 0
    return states[kept]


def _unlike(what: str, ours: tuple[object, ...], theirs: tuple[object, ...]) -> InputError:
    one, two = (listed(list(map(str, values))) or "numbers" for values in (ours, theirs))
    hint = f"{what} are {one} in the first, and {two} in the second."
    return InputError("The two runs do not have the same features and actions.", hint)


def _shared(ours: Feature, theirs: Feature) -> Feature:
    if ours.labels == theirs.labels or not ((ours.labels and theirs.labels) or ours.worded or theirs.worded):
        low, high, labels = min(ours.low, theirs.low), max(ours.high, theirs.high), theirs.labels and ours.labels
        return replace(ours, low=low, high=high, integer=ours.integer and theirs.integer, labels=labels)
    words = tuple(word for word in ours.labels if word in theirs.labels)
    if not words or words != tuple(word for word in theirs.labels if word in words):
        raise _unlike(f"The values of {ours.name}", ours.labels, theirs.labels)
    return replace(ours, labels=words, low=0, high=len(words) - 1, worded=True)


def _joined(ours: ActionSpace, theirs: ActionSpace) -> tuple[ActionSpace, dict[int, int], dict[int, int]]:
    """The actions of both, and the new value of each one's own where that changes."""
    both = ours, theirs
    if ours.continuous or theirs.continuous:
        if (ours.names, ours.values) != (theirs.names, theirs.values):
            raise _unlike("The actions", ours.names, theirs.names)
        return ours, {}, {}
    if ours.labels or theirs.labels:
        one, two = (dict(zip(space.values, map(str, space.labels or space.names), strict=True)) for space in both)
        words = list(dict.fromkeys([*one.values(), *two.values()]))
        if not (ours.labels and theirs.labels) and len(words) == len(one) + len(two):
            raise _unlike("The actions", ours.names, theirs.names)
        first, second = ({value: words.index(word) for value, word in part.items()} for part in (one, two))
        return DiscreteActions.named(*words), first, second
    pairs = {pair for space in both for pair in zip(space.values, space.names, strict=True)}
    values, names = zip(*sorted(pairs), strict=True)
    if not len(set(values)) == len(set(names)) == len(pairs):
        numbered = (tuple(map("{} = {}".format, space.names, space.values)) for space in both)
        raise _unlike("The actions", *numbered)
    return DiscreteActions(names, values), {}, {}


def _translated(tree: Tree, target: Schema, values: dict[int, int]) -> Tree:
    own = tree.schema
    indices = [target.names.index(name) for name in own.names]

    def translated(node: Node) -> Node:
        if isinstance(node, Leaf):
            return Leaf(values.get(node.action, node.action)) if isinstance(node.action, int) else node
        for feature, _ in node.terms:
            old, new = own.features[feature].labels, target.features[indices[feature]].labels
            if old and new and old != new:
                if node.feature is None:
                    raise _unlike(f"In a weighted sum, the values of {own.names[feature]}", old, new)
                return Test.on(indices[feature], sum(old.index(word) <= node.threshold for word in new) - 1.0)
        return node._replace(terms=tuple((indices[feature], weight) for feature, weight in node.terms))

    return Tree(target, tuple(map(translated, tree.nodes)))
