"""The regions in which the agent's own action is measurably worse than another.

Only regions that stand out in the agent's behaviour are suspected: where it departs from the tree, or from what it
does all around. So an agent that is simple and consistent, but not optimal, is left in peace.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.dataset import Dataset
from tuil_core.base.policy import Policy
from tuil_core.base.schema import Schema
from tuil_core.experts.expert import Expert
from tuil_core.explanation.auditing.boxes import Boxes
from tuil_core.explanation.auditing.records import Effect
from tuil_core.explanation.auditing.regions import Patched, disputed, sharpened
from tuil_core.explanation.auditing.survey import Survey
from tuil_core.explanation.auditing.visits import Visits
from tuil_core.fitting.cart import Cart
from tuil_core.tree import Leaf, Test, Tree, TreeFamily
from tuil_core.tree.region import Region, contains

_COPY_NODES, _BRANCHES, _LEAVES, _CELLS, _FEW_ACTIONS = 41, 6, 2, 12, 6
_TESTED, _AS_GOOD = 3, 0.75
_DENSE = 1 / 3  # the share of a region's states in which the agent has to be wrong, or the rule explains little


class Suspect(NamedTuple):
    """A region, and the tree that may act better there."""

    region: Region
    other: Tree


def mistakes(
    agents: Survey, expert: Expert, tree: Tree, visits: Visits, priced: list[tuple[Region, Effect]]
) -> Iterator[tuple[Suspect, Effect]]:
    """The largest first. A later one has to help once the earlier ones are mended, so that no fault counts twice."""
    visits = visits.take(visits.agents)
    tested = [(Suspect(region, tree), effect) for region, effect in priced]
    for region, other in _promising(agents, tree, visits):
        tested.append((Suspect(region, other), agents.effect(Patched(agents.policy, other, region), region)))
    mended: Policy = agents.policy
    for suspect, effect in sorted(tested, key=lambda item: _merit(*item), reverse=True):
        patched = Patched(mended, suspect.other, suspect.region)
        if effect.improves and (mended is agents.policy or agents.effect(patched, suspect.region, mended).improves):
            box = sharpened(*suspect, visits, expert)
            again = effect if box == suspect.region else agents.effect(Patched(agents.policy, suspect.other, box), box)
            as_good = again.improves and again.mean > _AS_GOOD * effect.mean - effect.error
            named = suspect._replace(region=box) if as_good else suspect
            if visits.differ(named.other)[contains(named.region, visits.states)].mean() > _DENSE:
                yield named, again if as_good else effect
                mended = patched


def _merit(suspect: Suspect, effect: Effect) -> float:
    return effect.mean * 0.95 ** len(suspect.region)


def _promising(agents: Survey, tree: Tree, visits: Visits) -> Iterator[Suspect]:
    """The few suspects that do best in a short trial, each with its rule shortened."""
    played = agents.part(0)
    episode = np.searchsorted(played.seeds, visits.seeds, sorter=np.argsort(played.seeds))
    returns = played.returns[np.argsort(played.seeds)]
    worse = (returns <= np.quantile(returns, 0.25)) & (returns < returns.max())
    suspects = [Suspect(box, tree) for box in disputed(tree, visits.take(worse[episode]), 3)] if worse.any() else []
    copy = Cart(TreeFamily(tree.schema, _COPY_NODES)).fit(Dataset.unweighted(visits.states, visits.labels))
    for source in (tree, copy.simplified()):
        suspects += _branches(source, visits, episode, returns)
    suspects += _cells(tree.schema, visits)

    def promise(suspect: Suspect) -> float:
        return agents.promise(Patched(agents.policy, suspect.other, suspect.region), suspect.region)

    distinct = {changed.tobytes(): one for one in suspects if (changed := _changes(one, visits)).any()}.values()
    for gain, suspect in sorted(((promise(one), one) for one in distinct), key=lambda item: -item[0])[:_TESTED]:
        if gain > 0:
            hits = contains(suspect.region, visits.states) & visits.differ(suspect.other)
            short = suspect._replace(region=Boxes(tree.schema, visits.states, hits).polished(suspect.region))
            yield short if short.region and promise(short) > _AS_GOOD * gain else suspect


def _changes(suspect: Suspect, visits: Visits) -> Array:
    """Zero where a suspect leaves the agent's action alone, and otherwise a number for the action that it takes."""
    taken = suspect.other.act(visits.states).reshape(len(visits.states), -1).sum(axis=1)
    return np.where(contains(suspect.region, visits.states) & visits.differ(suspect.other), taken + np.pi, 0)


def _branches(source: Tree, visits: Visits, episode: Array, returns: Array) -> Iterator[Suspect]:
    """A tree may have copied a fault. So each branch that goes with low returns gives way to its sibling."""
    leaves, lengths = source.apply(visits.states), np.maximum(1, np.bincount(episode, minlength=len(returns)))

    def suspicion(node: int) -> tuple[float, int]:
        here = source.passes(node, leaves)
        stays = np.bincount(episode, here, len(returns)) / lengths
        link = max(_correlation(stays, -returns), _correlation(stays > 0, -returns))
        return (link if here.any() else -2), int(here.sum())

    ranked = sorted(range(1, len(source)), key=suspicion, reverse=True)
    for node in ranked[:_BRANCHES]:
        parent = source.parents[node]
        sibling = sum(source.children(parent)) - node
        yield Suspect(source.region(node), source.with_subtree(parent, source.subtree(sibling)))
    if len(values := source.schema.actions.values) <= _FEW_ACTIONS:
        for node in [node for node in ranked if isinstance(source.nodes[node], Leaf)][:_LEAVES]:
            yield from (Suspect(source.region(node), source.with_node(node, Leaf(value))) for value in values)


def _cells(schema: Schema, visits: Visits) -> Iterator[Suspect]:
    """On a grid a neighbour's action says little, so the most visited states try every action."""
    if all(feature.integer for feature in schema.features) and len(schema.actions.values) <= _FEW_ACTIONS:
        states, counts = np.unique(visits.states, axis=0, return_counts=True)
        for state in states[np.argsort(-counts, kind="stable")[:_CELLS]].tolist():
            cell = {Test.on(feature, 0).terms: (value - 1, value) for feature, value in enumerate(state)}
            yield from (Suspect(cell, Tree(schema, (Leaf(value),))) for value in schema.actions.values)


def _correlation(first: Array, second: Array) -> float:
    spread = first.std() * second.std()
    return float(np.mean((first - first.mean()) * (second - second.mean())) / spread) if spread > 1e-12 else 0.0
