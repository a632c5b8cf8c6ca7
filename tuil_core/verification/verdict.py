"""What a check concludes."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from tuil_core.base.arrays import Array
from tuil_core.base.schema import Schema
from tuil_core.tree.text import exact

Status = Literal["proved", "tested", "refuted", "undecided", "measured"]


@dataclass(frozen=True)
class Verdict:
    """`tested` held in every trial, `undecided` lies within rounding, and `measured` had no claim to check.

    A refuted claim has a `state` that breaks it, or an episode that does: by `seed`, or by its `start` coordinates.
    """

    claim: str
    status: Status
    notes: list[str] = field(default_factory=list)
    state: list[float] | None = None
    seed: int | None = None
    start: list[float] | None = None
    figures: dict[str, Any] = field(default_factory=dict)

    @property
    def holds(self) -> bool | None:
        return {"proved": True, "tested": True, "refuted": False}.get(self.status)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"holds": self.holds}


def exit_code(verdicts: Iterable[Verdict]) -> int:
    statuses = {verdict.status for verdict in verdicts}
    return 1 if "refuted" in statuses else 3 if "undecided" in statuses else 0


def state_text(schema: Schema, state: Array) -> str:
    pairs = zip(schema.features, state, strict=True)
    return ", ".join(f"{f.name} = {f.labels[int(value)] if f.worded else exact(value)}" for f, value in pairs)
