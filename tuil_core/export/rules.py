"""An if-then rule for each leaf that a state can reach, with exact numbers. `tuil verify` reads this form."""

from tuil_core.base.actions import ActionSpace
from tuil_core.export import Export
from tuil_core.tree import Action
from tuil_core.tree.space import Missing, StateSpace
from tuil_core.tree.text import exact, region_text


def render(export: Export) -> str:
    schema, lines = export.tree.schema, []
    space = StateSpace.around(schema, schema.encode([]))
    for _, leaf, region in export.tree.leaf_regions():
        if space.find(region) is Missing.EMPTY:
            continue
        conditions, outcome = " and ".join(region_text(region, schema, exact)), _outcome(schema.actions, leaf.action)
        lines.append(f"if {conditions} then {outcome}\n" if conditions else f"always {outcome}\n")
    return "".join(lines)


def _outcome(actions: ActionSpace, action: Action) -> str:
    if isinstance(action, int):
        return actions.describe(action)
    return " and ".join(f"{name} = {exact(value)}" for name, value in zip(actions.names, action, strict=True))
