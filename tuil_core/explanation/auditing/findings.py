"""The agent's own faults, a sentence or two each."""

from dataclasses import dataclass
from typing import Literal

from tuil_core.base.names import listed
from tuil_core.base.wording import percent, plural, score
from tuil_core.explanation.auditing.records import NOTICEABLE, BadStarts, Case, Difference, Failures, Reliance


@dataclass(frozen=True)
class Finding:
    """`subject` is the feature's name, or the rule."""

    kind: Literal["feature", "region", "starts"]
    subject: str
    text: str
    case: Case | None = None


def findings(regions: list[Difference], features: list[Reliance], failures: Failures | None) -> list[Finding]:
    return [
        *(Finding("feature", found.feature, _feature_text(found)) for found in features if found.fault),
        *(Finding("region", found.rule, _region_text(found), found.case) for found in regions if found.fault),
        *(
            Finding("starts", found.rule, starts_text(found), found.case)
            for found in (failures and failures.starts) or ()
        ),
    ]


def summary(found: list[Finding], *, examined: bool) -> str:
    if not examined:
        return "The agent itself was not examined for faults."
    if not found:
        return "No fault was found in the agent: no feature that misleads it, no wrong region, and no failing starts."
    return f"The audit has {plural(len(found), 'finding')} about the agent."


def remarks(regions: list[Difference], features: list[Reliance], *, sound: bool) -> list[str]:
    """What is no fault by any measure, and may still not be what its maker meant."""
    idle = [
        f"{found.feature} ({percent(found.agent)} of its states)"
        for found in features
        if found.role == "not needed" and (found.agent or 0) > NOTICEABLE
    ]
    first = next((found for found in regions if not found.fault and _stands_out(found)), None)
    return [
        *[f"The agent's action depends on {listed(idle)}, but its return does not."] * bool(idle and sound),
        *([f"The agent differs most from the tree where {first.rule}."] if first else []),
    ]


def _stands_out(found: Difference) -> bool:
    return bool(found.effect and found.effect.real) or found.agent_share * found.disagreement > NOTICEABLE / 4


def _feature_text(found: Reliance) -> str:
    assert found.effect is not None
    extent = "" if found.agent is None else f" in {percent(found.agent)} of its states"
    opening = f"The agent's action depends on {found.feature}{extent}"
    if found.role == "harmful":
        return f"{opening}, and it earns {score(found.effect.mean)} more an episode without that feature."
    return f"{opening}, although it cannot influence that feature and earns as much without it."


def _region_text(found: Difference) -> str:
    assert found.effect is not None
    return (
        f"The agent acts wrongly where {found.rule}. It takes {found.agent_action} there, and {found.other_action} "
        f"earns {score(found.effect.mean)} more an episode.{' The tree has copied this.' * found.copied}"
    )


def starts_text(found: BadStarts) -> str:
    return (
        f"The agent fails from the starts where {found.rule}, which are {percent(found.share)} of all. "
        f"It failed in {percent(found.failing)} of {found.episodes} such episodes, against "
        f"{percent(found.failing_elsewhere)} from other starts. The tree failed in {percent(found.tree_failing)}."
    )
