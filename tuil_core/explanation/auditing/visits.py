"""States with the agent's action in each, and the way back to them in the debugger."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.experts.expert import Expert
from tuil_core.explanation.auditing.records import Case, LeafFigures
from tuil_core.explanation.auditing.survey import Played
from tuil_core.tree import Tree
from tuil_core.tree.text import label, rule_text


@dataclass(frozen=True)
class Visits:
    """`agents` marks the rows from the agent's own episodes. Rows that were saved in a run have a seed of -1."""

    states: Array
    labels: Array
    agents: Array
    seeds: Array
    steps: Array

    @classmethod
    def of(cls, played: Played, most: int, expert: Expert | None = None) -> Self:
        """From the agent's episodes or, where the expert is given to label them, from the tree's."""
        steps = played.episodes.steps
        steps = steps.take(np.sort(np.random.default_rng(0).permutation(len(steps))[:most]))
        labels = expert.label(steps)[0] if expert else steps.actions
        return cls(steps.observations, labels, np.full(len(steps), not expert), played.seeds[steps.episode], steps.step)

    @classmethod
    def saved(cls, states: Array, labels: Array) -> Self:
        return cls(states, labels, np.ones(len(labels), dtype=bool), *np.full((2, len(labels)), -1))

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def take(self, rows: Any) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def differ(self, tree: Tree) -> Array:
        return ~tree.schema.actions.agree(tree.act(self.states), self.labels)

    def shares(self, rows: Array) -> tuple[float, float | None]:
        """What share these rows are of the agent's states, and of the tree's."""
        return float(rows[self.agents].mean()), None if self.agents.all() else float(rows[~self.agents].mean())

    def case(self, row: int) -> Case:
        if self.seeds[row] < 0:
            return Case(state=tuple(self.states[row].tolist()))
        return Case(int(self.seeds[row]), int(self.steps[row]), bool(self.agents[row]))


def leaf_figures(tree: Tree, visits: Visits) -> list[LeafFigures]:
    """Every leaf, the most reached first. Its case is one in which the agent disagrees, if there is one."""
    leaves, differs, found = tree.apply(visits.states), visits.differ(tree), []
    for node, leaf in tree.leaves():
        rows = np.flatnonzero(here := leaves == node)
        agreement = 1 - float(differs[rows].mean()) if len(rows) else None
        case = visits.case(rows[differs[rows].argmax()]) if len(rows) else None
        words = rule_text(tree.region(node), tree.schema), label(leaf, tree.schema)
        found.append(LeafFigures(node, *words, *visits.shares(here), agreement, case))
    return sorted(found, key=lambda leaf: (-(leaf.tree_share or 0), -leaf.agent_share))
