"""What a run reports while it trains. The progress bar and the app's live chart both read these."""

from dataclasses import dataclass
from pathlib import Path

from tuil_core.base.progress import Progress
from tuil_core.base.schema import Schema
from tuil_core.base.settings import Settings
from tuil_core.base.statistics import Score
from tuil_core.runs.records import Round


@dataclass(frozen=True)
class Started:
    """The inputs are checked, the expert is scored, and the run has its folder."""

    path: Path
    settings: Settings
    schema: Schema
    expert_name: str
    expert_score: Score | None
    notes: list[str]


@dataclass(frozen=True)
class RoundFinished:
    round: Round
    best: int  # the number of the best round so far


@dataclass(frozen=True)
class Finished:
    path: Path


Event = Progress | Started | RoundFinished | Finished
