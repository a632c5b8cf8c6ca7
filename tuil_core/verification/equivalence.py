"""Where two trees differ, as regions."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from tuil_core.base.arrays import Array
from tuil_core.base.names import listed
from tuil_core.runs import Run
from tuil_core.tree import Tree
from tuil_core.tree.common import in_common, states_in
from tuil_core.tree.space import Missing, StateSpace
from tuil_core.tree.text import exact, region_text
from tuil_core.verification.rounding import assumptions, used_by
from tuil_core.verification.verdict import Verdict, state_text

MOST_REGIONS = 1_000
_NOTED = 8


def verify_equivalence(run: Run, other: Run) -> Verdict:
    """Words are compared as words. One that only one run knows leaves the claim open."""
    claim = f"{run.name} and {other.name} take the same action in every state"
    first, second = in_common(*(Tree(item.space.schema, item.tree.nodes) for item in (run, other)))
    schema, seen = first.schema, states_in(first.schema, run.schema, run.sample.observations)
    verdict = compare_trees(first, second, StateSpace.around(schema, seen), seen, claim)
    shared = {feature.name: feature.labels for feature in schema.features}
    unshared = [
        f"Only {owner.name} knows the {feature.name} {listed(words)}."
        for owner in (run, other)
        for feature in owner.schema.features
        if shared[feature.name] and (words := [word for word in feature.labels if word not in shared[feature.name]])
    ]
    if unshared and verdict.holds:
        return Verdict(claim, "undecided", ["They act alike on the words that both know.", *unshared])
    state = verdict.state and states_in(run.schema, schema, np.array([verdict.state]))[0].tolist()
    return replace(verdict, notes=[*verdict.notes, *unshared], state=state)


def compare_trees(first: Tree, second: Tree, space: StateSpace, seen: Array, claim: str) -> Verdict:
    """The regions that hold most of the `seen` states come first."""
    schema, regions, doubtful = first.schema, list[dict[str, Any]](), 0
    visits = Counter(zip(first.apply(seen).tolist(), second.apply(seen).tolist(), strict=True))
    differing = 1 - (first.act(seen) == second.act(seen)).reshape(len(seen), -1).all(axis=1).mean() if len(seen) else 0
    pairs = ((one, two) for one in first.leaf_regions() for two in second.leaf_regions(one[2]))
    for (index, leaf, _), (other_index, other, region) in pairs:
        if leaf == other or (state := space.find(region)) is Missing.EMPTY:
            continue
        if isinstance(state, Missing):
            doubtful += 1
            continue
        actions = [schema.actions.describe(item.action) for item in (leaf, other)]
        share = visits[index, other_index] / max(1, len(seen))
        regions.append(
            {"when": region_text(region, schema, exact), "actions": actions, "share": share, "state": state.tolist()}
        )
        if len(regions) == MOST_REGIONS:
            break
    if not regions and doubtful:
        note = f"Left undecided by rounding in {doubtful} sliver(s) between their boundaries."
        return Verdict(claim, "undecided", [note])
    if not regions:
        return Verdict(claim, "proved", ["No state tells them apart.", *assumptions(space, used_by(first, second))])
    regions.sort(key=lambda region: -region["share"])
    count = f"{'at least ' * (len(regions) == MOST_REGIONS)}{len(regions):,} region{'s' * (len(regions) > 1)}"
    notes = [f"They differ in {count}, and on {differing:.1%} of the first run's training states."]
    for item in regions[:_NOTED]:
        notes.append(f"{item['share']:6.1%}  {' and '.join(item['when']) or 'always'}: {' vs '.join(item['actions'])}")
    notes.append(f"For example at {state_text(schema, regions[0]['state'])}.")
    return Verdict(
        claim, "refuted", notes, regions[0]["state"], figures={"share": float(differing), "regions": regions}
    )
