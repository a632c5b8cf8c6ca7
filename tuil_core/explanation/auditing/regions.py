"""The regions in which the agent does something else than the tree, and what that is worth."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.errors import TuilError
from tuil_core.base.policy import Step
from tuil_core.experts.expert import Expert
from tuil_core.explanation.auditing.boxes import Boxes, named_ranges
from tuil_core.explanation.auditing.records import Difference, Effect
from tuil_core.explanation.auditing.survey import Survey
from tuil_core.explanation.auditing.visits import Visits
from tuil_core.explanation.playing import ask
from tuil_core.explanation.switching import Switched
from tuil_core.tree import Tree
from tuil_core.tree.region import Region, contains
from tuil_core.tree.text import rule_text

_REGIONS, _SUMS, _MOVED = 5, 6, 3_000
_ALIKE = 0.75  # how much of a region's disagreements, and of their density, a sharper rule has to keep
_SELDOM = 0.2  # the agent's visits for each of the tree's, below which its episodes say little about a region


@dataclass
class Patched(Switched):
    region: Region

    def switches(self, step: Step) -> Array:
        return contains(self.region, step.observations)


def disputed(tree: Tree, visits: Visits, most: int = _REGIONS) -> list[Region]:
    """Boxes in which the agent mostly disagrees. They may bound the tree's own sums, to follow a slanted border."""
    topmost = sorted(tree.tests(), key=lambda item: tree.depths[item[0]])
    sums = list(dict.fromkeys(test.terms for _, test in topmost if test.feature is None))[:_SUMS]
    return list(Boxes(tree.schema, visits.states, visits.differ(tree), sums).best(most))


def sharpened(region: Region, other: Tree, visits: Visits, expert: Expert) -> Region:
    """Features move together in episodes, so a rule may name a bystander. Moving each alone shows which ones count."""
    rng, differs, inside = np.random.default_rng(0), visits.differ(other), contains(region, visits.states)
    moved = rng.choice(visits.states[inside & differs], _MOVED)
    donors = rng.choice(np.unique(visits.states, axis=0), _MOVED)
    picked = np.arange(_MOVED), rng.integers(moved.shape[1], size=_MOVED)
    moved[picked] = donors[picked]
    with suppress(TuilError):
        asked = Visits.saved(moved, ask(expert, moved)[0]) + visits.take(rng.permutation(len(inside))[:_MOVED])
        sums = [terms for terms in region if len(terms) > 1]
        for box in Boxes(other.schema, asked.states, asked.differ(other), sums).best(1):
            within = contains(box, visits.states)
            if within[inside & differs].mean() > _ALIKE and differs[within].mean() > _ALIKE * differs[inside].mean():
                return box
    return region


def distinct(regions: list[Region], tree: Tree, visits: Visits, told: Sequence[Region] = ()) -> list[Region]:
    """Those in which most disagreements lie neither in an earlier one nor in one that is `told` already."""
    differs, kept = visits.differ(tree), list(told)
    for region in regions:
        states = visits.states[differs & contains(region, visits.states)]
        if np.any([contains(earlier, states) for earlier in kept], axis=0).sum() < len(states) / 2:
            kept.append(region)
    return kept[len(told) :]


def priced(region: Region, tree: Tree, visits: Visits, agents: Survey, trees: Survey) -> Effect:
    """The tree's action against the agent's, in the agent's episodes or, where it seldom goes, in the tree's."""
    agent_share, tree_share = visits.shares(contains(region, visits.states))
    if agent_share > _SELDOM * (tree_share or 0):
        return agents.effect(Patched(agents.policy, tree, region), region)
    helped = trees.effect(Patched(tree, agents.policy, region), region)
    return Effect(-helped.mean, helped.error, helped.real, material=False)


def difference(
    region: Region, other: Tree, tree: Tree, visits: Visits, effect: Effect | None = None, *, fault: bool = False
) -> Difference:
    """Describe a region in which the agent differs from `other`."""
    schema, inside = tree.schema, contains(region, visits.states)
    differs = inside & visits.differ(other)
    rows = np.flatnonzero(differs & visits.agents if fault else differs)
    taken = other.act(visits.states[rows])
    typical = np.argsort((visits.labels[rows] - taken).reshape(len(rows), -1)[:, 0], kind="stable")[len(rows) // 2]
    return Difference(
        rule_text(region, schema),
        named_ranges(region, schema),
        *(schema.actions.describe(visits.labels[rows[typical]]), schema.actions.describe(taken[typical])),
        *visits.shares(inside),
        float(differs.sum() / inside.sum()),
        effect,
        fault,
        bool(fault and visits.differ(tree)[rows].mean() < 0.5),
        visits.case(rows[typical]),
    )


def by_cost(region: Difference) -> tuple[bool, float, float]:
    """A sort key: the agent's faults, then the largest effects less their noise, then the most disagreements."""
    cost = max(0, abs(region.effect.mean) - 2 * region.effect.error) if region.effect else 0
    return not region.fault, -cost, -region.disagreement * (region.agent_share + (region.tree_share or 0))
