"""Where two trees differ, as regions."""

from collections import Counter
from typing import Any

from tuil_core.base.arrays import Array
from tuil_core.base.errors import InputError
from tuil_core.base.names import listed
from tuil_core.base.schema import Schema
from tuil_core.runs import Run
from tuil_core.tree import Tree
from tuil_core.tree.space import Missing, StateSpace
from tuil_core.tree.text import exact, region_text
from tuil_core.verification.rounding import assumptions, used_by
from tuil_core.verification.verdict import Verdict, state_text

MOST_REGIONS = 1_000
_NOTED = 8


def verify_equivalence(run: Run, other: Run) -> Verdict:
    if difference := _difference(run.schema, other.schema):
        raise InputError(f"{run.name} and {other.name} do not have the same features and actions.", difference)
    claim = f"{run.name} and {other.name} take the same action in every state"
    return compare_trees(run.tree, other.tree, run.space.joined(other.space), run.sample.observations, claim)


def _difference(first: Schema, second: Schema) -> str:
    """Trees hold numbers, so they compare only where each number means the same to both."""
    meanings = [
        {
            "The features are": schema.names,
            **{f"The words for {feature.name} are": feature.labels for feature in schema.features},
            "The actions are": schema.actions.names,
            "The actions' labels are": schema.actions.labels or schema.actions.names,
            "The actions' values are": schema.actions.values,
        }
        for schema in (first, second)
    ]
    for what, ours in meanings[0].items():
        if ours != (theirs := meanings[1][what]):
            one, two = (listed(list(map(str, values))) or "numbers" for values in (ours, theirs))
            return f"{what} {one} in the first, and {two} in the second."
    return ""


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
