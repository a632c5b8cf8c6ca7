"""A position in an episode, and what the tree does there. It needs no environment."""

from typing import Literal

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.schema import Schema
from tuil_core.explanation.insight import Insight
from tuil_core.explanation.playing import Branch
from tuil_core.explanation.reasons import Explainer, Explanation
from tuil_core.tree import Action, Leaf, Tree
from tuil_core.tree.space import StateSpace

Breakpoint = int | Literal["change", "disagree"]


class Stepping:
    """`take` is the shown episode. `supposed` is a state that stands in for the present one until the next step."""

    step: int
    supposed: Array | None

    def __init__(self, tree: Tree, space: StateSpace, sample: Dataset) -> None:
        self.schema, self.space, self.sample = tree.schema, space, sample
        self._use(tree)

    def _use(self, tree: Tree) -> None:
        self.insight = Insight(tree, self.sample)
        self.explainer, self.tree = Explainer(tree, self.space, self.sample.observations), tree

    def _show(self, branch: Branch, step: int = 0) -> None:
        states = branch.episode.observations
        self.take, self.episode, self.leaves = branch, branch.episode, self.tree.apply(states)
        self.choices = self.tree.act(states)  # the tree's, whoever acted
        self.extent = states.min(axis=0), states.max(axis=0)
        self.coordinate_ranges = _ranges(self.schema, np.concatenate([states, self.sample.observations[::10]]))
        self.go(step)

    @property
    def playable(self) -> bool:
        return self.episode.seed is not None

    def main_coordinates(self) -> tuple[int, int]:
        """The indices of the two most important of `schema.coordinates`."""
        shares, angles = self.insight.importance, self.schema.angles
        paired = [index for angle in angles for index in (angle.cos, angle.sin)]
        weights = np.array([*(shares[angle.cos] + shares[angle.sin] for angle in angles), *np.delete(shares, paired)])
        top = np.argsort(-weights, kind="stable")[:2]
        return (1, 0) if self.schema.grid and len(weights) > 1 else (int(top.min()), int(top.max()))

    @property
    def state(self) -> Array:
        return self.episode.observations[self.step] if self.supposed is None else self.supposed

    @property
    def action(self) -> Action:
        """What the tree chooses in the shown state."""
        return Leaf.of(self.tree.act(self.state[None])[0]).action

    def advice(self) -> tuple[Action | None, Array | None]:
        """The expert's action and values in the shown state, where they are known."""
        actions, values = self.episode.expert_actions, self.episode.expert_values
        if actions is None or self.supposed is not None:
            return None, None
        return Leaf.of(actions[self.step]).action, None if values is None else values[self.step]

    @property
    def explanation(self) -> Explanation:
        advised = self.advice()[0]
        return Explanation(self.explainer, self.state, lambda: advised)

    @property
    def disagreements(self) -> Array:
        """For each step, whether the expert and the tree choose differently."""
        episode = self.episode
        if episode.expert_actions is None:
            return np.zeros(len(episode), dtype=bool)
        return ~self.schema.actions.agree(self.choices, episode.expert_actions)

    def go(self, step: int) -> None:
        self.step, self.supposed = min(max(step, 0), len(self.episode) - 1), None

    def fires(self, node: int) -> Array:
        """For each step, whether its path passes this node."""
        return self.tree.passes(node, self.leaves)

    def run_until(self, condition: Breakpoint) -> bool:
        """Go to the next step at which a node fires, the action changes or the expert disagrees, if there is one."""
        if condition == "change":
            actions = self.episode.actions
            hits = (actions != np.roll(actions, 1, axis=0)).reshape(len(actions), -1).any(axis=1)
        else:
            hits = self.disagreements if isinstance(condition, str) else self.fires(condition)
        if len(ahead := np.flatnonzero(hits[self.step + 1 :])):
            self.go(self.step + 1 + int(ahead[0]))
        return bool(len(ahead))

    def suppose(self, coordinates: Array | None) -> None:
        """Show another state, as values of `schema.coordinates`, until the next step."""
        self.supposed = None if coordinates is None else self.schema.from_coordinates(np.array([coordinates]))[0]


def _ranges(schema: Schema, states: Array) -> list[tuple[float, float]]:
    """For each coordinate, a range a little wider than these states."""
    coordinates = schema.to_coordinates(states).astype(np.float64)
    low, high = coordinates.min(axis=0), coordinates.max(axis=0)
    if schema.grid:
        low, high = np.array([(feature.low, feature.high) for feature in schema.coordinates], dtype=np.float64).T
    pad = np.where([feature.integer for feature in schema.coordinates] | (low == high), 0.49, 0.05 * (high - low))
    return list(zip((low - pad).tolist(), (high + pad).tolist(), strict=True))
