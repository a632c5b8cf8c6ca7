"""Random changes to a tree, each anchored at a state that the trees really reach."""

import math
import random

import numpy as np

from tuil_core.base.arrays import Array, scales
from tuil_core.tree import Leaf, Nodes, Test, TreeFamily, float32
from tuil_core.tree.nodes import subtree_ends
from tuil_core.tree.tree import MAX_NODES

_State = list[float]


class Moves:
    def __init__(self, family: TreeFamily, states: Array, rng: np.random.Generator) -> None:
        self.schema, self.family, self.random = family.schema, family, random.Random(int(rng.integers(2**62)))
        self.states: list[_State] = states.tolist()
        self.varying = np.flatnonzero(np.ptp(states, axis=0)).tolist() or [0]
        self.spread: list[float] = scales(states).tolist()
        odds = {self._nudge: 5, self._retest: 2, self._relabel: 5 if self.schema.actions.continuous else 2}
        odds |= {self._insert: 5, self._prune: 1, self._regrow: 1, self._tilt: 6 * family.oblique}
        self._moves = [move for move, count in odds.items() for _ in range(count)]

    def mutate(self, nodes: Nodes) -> Nodes:
        """One change, or now and then several."""
        for _ in range(10):
            changed = self._change(nodes)
            while self.random.random() < 0.25:
                changed = self._change(changed)
            if changed != nodes and self.family.admits(changed):
                return changed
        return nodes

    def kick(self, nodes: Nodes) -> Nodes:
        """A fresh start: far from this tree, or a random one."""
        if self.random.random() < 0.5:
            nodes = (self._leaf(),)
        for _ in range(self.random.randint(2, 8)):
            nodes = self.mutate(nodes)
        return nodes

    def _change(self, nodes: Nodes) -> Nodes:
        move = self.random.choice(self._moves)
        if move == self._insert and 1 < len(nodes) > (self.family.max_nodes or MAX_NODES) - 2:
            nodes = self._prune(nodes, subtree_ends(nodes), [], [])
        state, ends = self.random.choice(self.states), subtree_ends(nodes)
        path = [0]
        while isinstance(node := nodes[path[-1]], Test):
            true = sum(state[feature] * weight for feature, weight in node.terms) <= node.threshold
            path.append(path[-1] + 1 if true else ends[path[-1] + 1])
        return (move if len(nodes) > 1 or move == self._relabel else self._insert)(nodes, ends, path, state)

    def _scale(self) -> float:
        """Steps of every size, from a hair to the whole spread."""
        return self.random.gauss() * math.pow(10, self.random.uniform(-2.3, 0))

    def _width(self, test: Test) -> float:
        return math.hypot(*(weight * self.spread[feature] for feature, weight in test.terms))

    def _pick_test(self, nodes: Nodes, path: list[int]) -> tuple[int, Test]:
        index = self.random.choice(path[:-1])
        test = nodes[index]
        assert isinstance(test, Test)
        return index, test

    def _test(self, state: _State) -> Test:
        feature = self.random.choice(self.varying)
        if self.schema.features[feature].integer:
            return Test.on(feature, state[feature] - self.random.getrandbits(1))
        if self.family.oblique and self.random.random() < 0.5:
            return self._tilted(Test.on(feature, state[feature]), state, self.random.gauss())
        below = self.random.getrandbits(1) * 1e-3 * self.spread[feature]  # so that the state may fall on either side
        return Test.on(feature, float32(state[feature] - below))

    def _leaf(self, old: Leaf | None = None) -> Leaf:
        actions = self.schema.actions
        if not actions.continuous:
            others = [value for value in actions.values if old is None or value != old.action]
            return Leaf(self.random.choice(others or actions.values))
        if old is None or self.random.random() < 0.3:
            values = actions.unscale(np.array([self.random.uniform(-1.5, 1.5) for _ in actions.names]))
        else:
            values = old.action + actions.span * [self._scale() for _ in actions.names]
        return Leaf.of(actions.clip(values))

    def _tilted(self, test: Test, state: _State, amount: float) -> Test:
        """One weight changed, added or dropped, turning the boundary about the state."""
        terms, feature = dict(test.terms), self.random.choice(self.varying)
        if feature not in terms and len(terms) >= self.family.max_terms:
            feature = self.random.choice(list(terms))
        change = amount * self._width(test) / self.spread[feature]
        if feature in terms and len(terms) > 1 and self.random.random() < 0.1:
            change = -terms[feature]
        terms[feature] = float32(terms.get(feature, 0) + change)
        kept = tuple(sorted(term for term in terms.items() if term[1]))
        return Test(kept, float32(test.threshold + change * state[feature])) if len(terms) > 1 else test

    def _nudge(self, nodes: Nodes, ends: list[int], path: list[int], state: _State) -> Nodes:
        index, test = self._pick_test(nodes, path)
        step = self._scale() * self._width(test)
        if test.feature is not None and self.schema.features[test.feature].integer:
            step = math.copysign(math.ceil(abs(step)), step)
        return _put(nodes, index, index + 1, Test(test.terms, float32(test.threshold + step)))

    def _tilt(self, nodes: Nodes, ends: list[int], path: list[int], state: _State) -> Nodes:
        index, test = self._pick_test(nodes, path)
        return _put(nodes, index, index + 1, self._tilted(test, state, 2 * self._scale()))

    def _retest(self, nodes: Nodes, ends: list[int], path: list[int], state: _State) -> Nodes:
        index, _ = self._pick_test(nodes, path)
        branches = [nodes[index + 1 : ends[index + 1]], nodes[ends[index + 1] : ends[index]]]
        self.random.shuffle(branches)
        return _put(nodes, index, ends[index], self._test(state), *branches[0], *branches[1])

    def _relabel(self, nodes: Nodes, ends: list[int], path: list[int], state: _State) -> Nodes:
        old = nodes[path[-1]]
        assert isinstance(old, Leaf)
        return _put(nodes, path[-1], path[-1] + 1, self._leaf(old))

    def _insert(self, nodes: Nodes, ends: list[int], path: list[int], state: _State) -> Nodes:
        """A new test above a node, with a new leaf on its other side."""
        index = path[-1] if self.random.getrandbits(1) else self.random.choice(path)
        old = nodes[index]
        branches = [nodes[index : ends[index]], (self._leaf(old if isinstance(old, Leaf) else None),)]
        self.random.shuffle(branches)
        return _put(nodes, index, ends[index], self._test(state), *branches[0], *branches[1])

    def _prune(self, nodes: Nodes, ends: list[int], path: list[int], state: _State) -> Nodes:
        """A test gives way to one of its branches, more often the larger."""
        index = self.random.choice([index for index, node in enumerate(nodes) if isinstance(node, Test)])
        true, false = nodes[index + 1 : ends[index + 1]], nodes[ends[index + 1] : ends[index]]
        return _put(nodes, index, ends[index], *self.random.choices((true, false), (len(true), len(false)))[0])

    def _regrow(self, nodes: Nodes, ends: list[int], path: list[int], state: _State) -> Nodes:
        index, leaf = self._pick_test(nodes, path)[0], self._leaf()
        return _put(nodes, index, ends[index], self._test(state), leaf, self._leaf(leaf))


def _put(nodes: Nodes, start: int, end: int, *new: Test | Leaf) -> Nodes:
    return (*nodes[:start], *new, *nodes[end:])
