"""The exact L∞ distance, in scaled features, from a state to the nearest one with another action."""

import math
from collections.abc import Iterator

import numpy as np

from tuil_core.base.arrays import Array, chunks
from tuil_core.tree import Action, Terms, Test
from tuil_core.tree.region import contains
from tuil_core.tree.space import Program, StateSpace, sums_of
from tuil_core.tree.tree import Tree

_CELLS_AT_ONCE = 2_000_000


class Boundaries:
    """Each leaf's box gives a lower bound on the distance to it, which is the distance itself without weighted sums."""

    def __init__(self, tree: Tree, space: StateSpace) -> None:
        self.tree, self.space = tree, space
        leaves = [(leaf, region, *space.box(region)) for _, leaf, region in tree.leaf_regions()]
        leaves = [item for item in leaves if (item[2] <= item[3]).all()]
        self.actions = tree.schema.actions.batch([leaf.action for leaf, *_ in leaves])
        self.regions = [region for _, region, _, _ in leaves]
        self.sums = list(map(sums_of, self.regions))
        self.low, self.high = (np.array([item[side] for item in leaves]) for side in (2, 3))
        self.used = sorted({feature for _, test in tree.tests() for feature, _ in test.terms})

    def distances(self, states: Array) -> Array:
        """Infinite where the tree has no other action."""
        if any(self.sums):
            return np.array([next((distance for distance, _ in self.nearest(state)), math.inf) for state in states])
        parts = chunks(len(states), 1 + _CELLS_AT_ONCE // len(self.regions))
        return np.concatenate([self._box_distances(states[part]).min(axis=1) for part in parts])

    def nearest(self, state: Array, action: Action | None = None) -> Iterator[tuple[float, Array]]:
        """For each leaf with another action, or with this one, the distance and the closest state. Nearest first."""
        bounds = self._box_distances(state[None])[0]
        if action is not None:
            bounds[(self.actions != action).reshape(len(bounds), -1).any(axis=1)] = math.inf
        for leaf in np.flatnonzero(np.isfinite(bounds)).tolist() if any(self.sums) else ():
            bounds[leaf] = max([bounds[leaf], *(self._past(state, *row)[0] for row in self.sums[leaf])])
        solved: dict[int, Array] = {}
        while math.isfinite(bounds[leaf := int(bounds.argmin())]):
            if leaf in solved:
                yield float(bounds[leaf]), solved[leaf]
                bounds[leaf] = math.inf
            else:
                bounds[leaf], solved[leaf] = self._closest(state, leaf, float(bounds[leaf]))

    def _box_distances(self, states: Array) -> Array:
        distances = np.zeros((len(states), len(self.regions)))
        for feature in self.used:
            values = states[:, feature, None].astype(np.float64)
            gaps = np.maximum(self.low[:, feature] - values, values - self.high[:, feature])
            np.maximum(distances, gaps / self.space.scale[feature], out=distances)
        same = (self.tree.act(states)[:, None] == self.actions).reshape(*distances.shape, -1).all(axis=2)
        return np.where(same, math.inf, distances)

    def _past(self, state: Array, terms: Terms, sign: float, bound: float) -> tuple[float, Array]:
        """The distance into one half-space, and the direction that gets there."""
        direction = np.zeros(len(state))
        for feature, weight in terms:
            direction[feature] = -np.sign(sign * weight) * self.space.scale[feature]
        rate = -sign * float(Test(terms, 0).total(direction))
        excess = sign * float(Test(terms, 0).total(state)) - bound
        return excess / rate if rate else math.inf if excess > 0 else 0.0, direction

    def _closest(self, state: Array, leaf: int, bound: float) -> tuple[float, Array]:
        """A straight move serves where it reaches the leaf at the lower bound. Otherwise a linear program does."""
        box, region, features = (self.low[leaf], self.high[leaf]), self.regions[leaf], self.tree.schema.features
        point = state.copy()
        point[self.used] = np.clip(state, *box)[self.used]
        if contains(region, point):
            return bound, point
        distance, direction = max((self._past(state, *row) for row in self.sums[leaf]), key=lambda move: move[0])
        moved = np.clip(point + direction * (distance + 1e-6), *box).astype(np.float32)
        if contains(region, moved) and not any(features[index].integer for index in np.flatnonzero(direction)):
            return bound, moved
        program = Program(self.space, self.sums[leaf], box, state)
        steps = np.diag(program.unit / self.space.scale[program.used])
        reach = np.repeat([0.0, -1.0], [len(program.limits), 2 * len(steps)])[:, None]
        matrix = np.hstack([np.vstack([program.matrix, steps, -steps]), reach])
        distance, point = program.solve(matrix, np.pad(program.limits - 1e-6, (0, 2 * len(steps))), 1, (bound, None))
        return bound if math.isnan(distance) else distance, point
