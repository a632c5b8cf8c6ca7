"""What a check of an environment and an expert found."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tuil_core.base.markup import panel, paragraph, table
from tuil_core.base.schema import Feature, Schema
from tuil_core.base.statistics import Score
from tuil_core.runs.records import flatten_score

_NAMED = 12


@dataclass(frozen=True)
class Check:
    """`lengths` are the least, the mean and the most steps of the expert's episodes, or else of the random ones."""

    env: str
    schema: Schema
    lengths: tuple[int, float, int]
    step_limit: int | None
    random: list[str]
    repeats: bool
    restores: str | None  # how a state is restored, if it can be
    playing: str
    steps_a_second: float
    random_score: Score
    expert: str | None
    expert_score: Score | None
    faster: list[str]
    notes: list[str]

    def rows(self) -> list[tuple[str, str]]:
        """Each finding in words, under its heading."""
        actions, (least, mean, most) = self.schema.actions, self.lengths
        ranges = [
            f"{name} {low:g} to {high:g}"
            for name, low, high in zip(actions.names, actions.low, actions.high, strict=False)
        ]
        steps = f"{most:,} steps" if least == most else f"{least:,} to {most:,} steps, {mean:,.0f} on average"
        unrepeatable = [] if self.repeats else ["something that a seed does not fix"]
        return [
            ("features", _listed(list(map(_feature_text, self.schema.features)))),
            ("actions", _listed(ranges or list(actions.names))),
            ("episodes", steps + (f"; the limit is {self.step_limit:,}" if self.step_limit else "; no limit is set")),
            ("chance in", ", ".join([*self.random, *unrepeatable]) or "nothing"),
            ("states", f"can be restored {self.restores}" if self.restores else "cannot be restored for rollouts"),
            ("speed", f"{float(f'{self.steps_a_second:.2g}'):,.0f} steps a second, {self.playing}"),
            *([("expert", f"{_earned(self.expert_score)} ({self.expert})")] if self.expert_score else []),
            ("random", _earned(self.random_score)),
            *(("faster", advice) for advice in self.faster),
        ]

    def to_json(self) -> dict[str, Any]:
        plain = self.schema.to_json()
        return {
            "env": self.env,
            "features": plain["features"],
            "actions": plain["actions"],
            "episode_length": dict(zip(("least", "mean", "most"), self.lengths, strict=True)),
            **{name: getattr(self, name) for name in ("step_limit", "random", "repeats", "restores", "playing")},
            "steps_a_second": self.steps_a_second,
            "expert": self.expert,
            "expert_return": self.expert_score and self.expert_score.mean,
            "random_return": self.random_score.mean,
            "scores": {"expert": flatten_score(self.expert_score), "random": flatten_score(self.random_score)},
            "faster": self.faster,
            "notes": self.notes,
        }

    def _repr_html_(self) -> str:
        return panel(self.env, table(self.rows()), *(paragraph(note, "note") for note in self.notes))


def _feature_text(feature: Feature) -> str:
    return feature.name + f" ({feature.low:.4g} to {feature.high:.4g})" * bool(
        np.isfinite([feature.low, feature.high]).any()
    )


def _listed(items: list[str]) -> str:
    return f"{len(items):,}: {', '.join(items[:_NAMED])}{', …' * (len(items) > _NAMED)}"


def _earned(score: Score) -> str:
    return f"{score.mean:.4g} ± {score.std:.3g} over {score.episodes:,} episodes"
