"""The tree type."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, overload

import numpy as np

from tuil_core.base.arrays import FLOAT32_MAX, Array
from tuil_core.base.errors import InputError, describe
from tuil_core.base.frames import features_of
from tuil_core.base.markup import panel
from tuil_core.base.policy import Policy, Step
from tuil_core.base.schema import Schema
from tuil_core.tree.forest import Forest
from tuil_core.tree.nodes import Leaf, Node, Nodes, Test, float32, node_depths, subtree_ends
from tuil_core.tree.region import Region, branches, intersection, side
from tuil_core.tree.simplify import simplify

MAX_NODES = 100_001
MAX_DEPTH = 1_000


@dataclass(frozen=True)
class Tree(Policy):
    """`nodes` are in preorder, and a node's id is its index there. `len(tree)` counts tests plus leaves."""

    schema: Schema
    nodes: Nodes

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        return f"<Tree of {len(self)} nodes, depth {self.depth}>"

    def _repr_html_(self) -> str:
        from tuil_core.tree.display import tree_html

        return panel(tree_html(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.schema, self.nodes)

    @cached_property
    def ends(self) -> list[int]:
        return subtree_ends(self.nodes)

    @cached_property
    def depths(self) -> list[int]:
        return node_depths(self.nodes)

    @cached_property
    def depth(self) -> int:
        return max(self.depths)

    @cached_property
    def parents(self) -> list[int]:
        """Each node's parent, and -1 for the root."""
        parents = [-1] * len(self)
        for node, _ in self.tests():
            for child in self.children(node):
                parents[child] = node
        return parents

    @cached_property
    def _forest(self) -> Forest:
        return Forest([self.nodes], self.schema.actions)

    def tests(self) -> Iterator[tuple[int, Test]]:
        return ((index, node) for index, node in enumerate(self.nodes) if isinstance(node, Test))

    def leaves(self) -> Iterator[tuple[int, Leaf]]:
        return ((index, node) for index, node in enumerate(self.nodes) if isinstance(node, Leaf))

    def children(self, node: int) -> tuple[int, int]:
        """A test's true child and its false child."""
        return node + 1, self.ends[node + 1]

    def lineage(self, node: int) -> list[int]:
        """The nodes from the root down to this one."""
        path = [node]
        while path[-1]:
            path.append(self.parents[path[-1]])
        return path[::-1]

    def conditions(self, node: int) -> list[tuple[Test, bool]]:
        """Each test above a node, with the outcome that leads to it."""
        path = self.lineage(node)
        steps = zip((self.nodes[above] for above in path), path, path[1:], strict=False)
        return [(test, below == above + 1) for test, above, below in steps if isinstance(test, Test)]

    def region(self, node: int) -> Region:
        """The states that reach a node."""
        return intersection(*(side(test, holds) for test, holds in self.conditions(node)))

    def leaf_regions(self, within: Region | None = None) -> Iterator[tuple[int, Leaf, Region]]:
        """Each leaf with its region, less those whose ranges contradict each other."""
        waiting = [(0, within or {})]
        while waiting:
            index, region = waiting.pop()
            if isinstance(node := self.nodes[index], Leaf):
                yield index, node, region
            else:
                waiting += [(self.children(index)[not holds], part) for holds, part in branches(region, node)]

    def apply(self, observations: Array) -> Array:
        """The leaf that each row of float32 features reaches."""
        return self._forest.leaves(observations, np.zeros(len(observations), dtype=np.intp))

    def passes(self, node: int, leaves: Array) -> Array:
        """Whether the way to each of these leaves goes through a node."""
        return (node <= leaves) & (leaves < self.ends[node])

    def path(self, observation: Array) -> list[int]:
        """The nodes that one row of features passes, from the root to its leaf."""
        return self.lineage(int(self.apply(np.asarray(observation, dtype=np.float32)[None])[0]))

    def act(self, observations: Array) -> Array:
        """Actions for rows of float32 features, unchecked."""
        return self._forest.act_first(observations)

    def choose(self, step: Step) -> Array:
        return self._forest.act_first(step.observations)

    @overload
    def predict(self, observations: Any) -> Array: ...

    @overload
    def predict(self, observations: Any, *, deterministic: bool, **recurrent: Any) -> tuple[Array, None]: ...

    def predict(self, observations: Any, *, deterministic: bool | None = None, **recurrent: Any) -> Any:
        """Actions for a batch of the environment's own observations, or for a frame with the features' names.

        A tree that learnt from words takes and gives those words.
        Called with `deterministic`, as Stable-Baselines3 calls a policy, it answers `(actions, None)` as one does.
        """
        if deterministic is not None:
            columns = isinstance(observations, tuple)  # how a vector environment gives Tuple observations
            return self.predict(list(zip(*observations, strict=True)) if columns else observations), None
        try:
            features = features_of(self.schema, observations)
        except (ValueError, TypeError, LookupError) as error:
            hint = "predict takes a batch: pass [observation] for a single one."
            raise InputError(f"These observations do not fit the tree ({describe(error)}).", hint) from error
        if not np.isfinite(features).all():
            row, column = np.argwhere(~np.isfinite(features))[0]
            raise InputError(f"Observation {row} has {self.schema.names[column]} = {features[row, column]}.")
        actions, taken = self.schema.actions, self.act(features)
        return np.array(actions.labels)[actions.index(taken)] if actions.labels else taken

    def with_node(self, node: int, new: Node) -> Self:
        """This tree with a test in place of a test, or with a leaf in place of a whole subtree."""
        return self.with_subtree(node, (new,) if isinstance(new, Leaf) else (new, *self.subtree(node)[1:]))

    def subtree(self, node: int) -> Nodes:
        return self.nodes[node : self.ends[node]]

    def with_subtree(self, node: int, nodes: Sequence[Node]) -> Self:
        return type(self)(self.schema, (*self.nodes[:node], *nodes, *self.nodes[self.ends[node] :]))

    def simplified(self) -> Self:
        """A tree that takes the same action on every input, without the tests that cannot matter."""
        return type(self)(self.schema, simplify(self.nodes))

    def to_json(self) -> list[dict[str, Any]]:
        return [node._asdict() for node in self.nodes]

    @classmethod
    def from_json(cls, schema: Schema, data: Sequence[dict[str, Any]]) -> Self:
        """Raises ValueError, TypeError or LookupError for anything but a whole, legal tree."""
        if len(data) > MAX_NODES:
            raise ValueError(f"it has {len(data):,} nodes, and the limit is {MAX_NODES:,}")
        nodes = tuple(_parse_node(schema, item) for item in data)
        open_branches = np.cumsum([1, *(1 if isinstance(node, Test) else -1 for node in nodes)])
        if open_branches[-1] or not open_branches[:-1].all():
            raise ValueError("its nodes do not form one tree")
        tree = cls(schema, nodes)
        if tree.depth > MAX_DEPTH:
            raise ValueError(f"it is {tree.depth:,} deep, and the limit is {MAX_DEPTH:,}")
        return tree


def _parse_node(schema: Schema, item: dict[str, Any]) -> Node:
    actions = schema.actions
    if "action" not in item:
        terms = tuple((feature, _parse_number(weight)) for feature, weight in item["terms"])
        features = {feature for feature, _ in terms if type(feature) is int and 0 <= feature < len(schema.features)}
        if not terms or len(features) < len(terms):
            raise ValueError("a test must name existing features, each once")
        return Test(terms, _parse_number(item["threshold"]))
    if not actions.continuous:
        if item["action"] not in actions.values:
            raise ValueError(f"a leaf holds the unknown action {item['action']!r}")
        return Leaf(int(item["action"]))
    if len(item["action"]) != len(actions.names):
        raise ValueError("a leaf's action has the wrong length")
    return Leaf(tuple(map(_parse_number, item["action"])))


def _parse_number(value: float) -> float:
    if math.isnan(value) or abs(value) > FLOAT32_MAX:
        raise ValueError(f"{value} is not a finite 32-bit number")
    return float32(value)
