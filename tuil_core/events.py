"""What a run reports while it trains. The progress bar and the app's live chart both read these."""

from dataclasses import dataclass
from pathlib import Path

from tuil_core.records import Round
from tuil_core.schema import Schema
from tuil_core.scores import Score
from tuil_core.settings import Settings


@dataclass(frozen=True)
class Progress:
    """A stage of the work, in words, and the share of it that is done."""

    stage: str
    fraction: float


@dataclass(frozen=True)
class Started:
    """The inputs are checked, the expert is scored, and the run has its folder."""

    path: Path
    settings: Settings
    schema: Schema
    expert_name: str
    expert_score: Score | None


@dataclass(frozen=True)
class RoundFinished:
    round: Round
    best: int  # the number of the best round so far


@dataclass(frozen=True)
class Finished:
    path: Path


Event = Progress | Started | RoundFinished | Finished
