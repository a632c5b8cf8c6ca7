"""What a study's runs gave, summed up across seeds."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tuil_core.base.statistics import Score
from tuil_core.study import paper

_RESAMPLES = 4_000


_KEPT = (
    *("run", "mean_return", "std_return", "nodes", "raw_nodes", "fidelity", "own_fidelity"),
    *("expert_return", "expert_std", "expert_queries", "env_steps", "seconds"),
)


@dataclass(frozen=True, slots=True)
class Outcome:
    """A cell's figures, or its error."""

    task: str
    variant: str
    seed: int
    figures: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    resumed: bool = False


@dataclass(frozen=True)
class Row:
    """One variant on one task, over the seeds that have finished."""

    task: str
    variant: str
    planned: int
    runs: dict[int, dict[str, Any]]

    def column(self, name: str) -> list[Any]:
        return [self.runs[seed][name] for seed in sorted(self.runs) if self.runs[seed][name] is not None]

    def mean(self, name: str) -> float | None:
        return float(np.mean(values)) if (values := self.column(name)) else None

    def median(self, name: str) -> float | None:
        return float(np.median(values)) if (values := self.column(name)) else None

    @property
    def measure(self) -> str:
        """What the row is judged by: return, or accuracy where there is no environment."""
        return "mean_return" if self.column("mean_return") else "fidelity"

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """The 95% percentile bootstrap interval of the mean across seeds."""
        if len(values := self.column(self.measure)) < 2:
            return None
        from scipy.stats import bootstrap

        found = bootstrap([values], np.mean, n_resamples=_RESAMPLES, batch=200, method="percentile", rng=0)
        return float(found.confidence_interval.low), float(found.confidence_interval.high)

    @property
    def typical_run(self) -> str | None:
        """The folder of the median seed's run."""
        return self._typical("run")

    @property
    def verdict(self) -> str | None:
        """That of the median seed's run."""
        return self._typical("verdict")

    def _typical(self, name: str) -> str | None:
        ranked = sorted(sorted(self.runs), key=lambda seed: self.runs[seed][self.measure] or 0)
        return self.runs[ranked[len(ranked) // 2]][name] if ranked else None

    def beats(self, other: "Row") -> bool:
        """By a paired t-test over common seeds, at 5%. A bootstrap of so few seeds would be too eager."""
        gains = [
            self.runs[seed][self.measure] - other.runs[seed][self.measure] for seed in self.runs if seed in other.runs
        ]
        return len(gains) > 1 and Score.of(np.array(gains)).interval[0] > 0

    def to_json(self) -> dict[str, Any]:
        low, high = self.interval or (None, None)
        figures = {name: (self.median if "nodes" in name else self.mean)(name) for name in _KEPT[1:]}
        head = {"task": self.task, "variant": self.variant, "seeds": len(self.runs), "mean_return": None}
        return (
            head
            | {"interval_low": low, "interval_high": high}
            | figures
            | {"run": self.typical_run, "verdict": self.verdict}
        )


class Results:
    """`cells` gives the task and variant of each planned run."""

    def __init__(self, title: str, folder: Path, cells: list[tuple[str, str]], with_paper: bool = False) -> None:
        self.title, self.folder, self.with_paper, self.planned = title, folder, with_paper, len(cells)
        self.failures: list[Outcome] = []
        self.done = self.resumed = 0
        self._rows = {key: Row(*key, count, {}) for key, count in Counter(cells).items()}

    def add(self, outcome: Outcome) -> None:
        self.done, self.resumed = self.done + 1, self.resumed + outcome.resumed
        if outcome.error:
            self.failures.append(outcome)
            return
        row = self._rows[outcome.task, outcome.variant]
        row.runs[outcome.seed] = {name: outcome.figures.get(name) for name in (*_KEPT, "verdict")}
        vars(row).pop("interval", None)

    @property
    def rows(self) -> list[Row]:
        return list(self._rows.values())

    @property
    def tasks(self) -> dict[str, list[Row]]:
        tasks: dict[str, list[Row]] = {}
        for row in self.rows:
            tasks.setdefault(row.task, []).append(row)
        return tasks

    def conclusion(self, task: str) -> str:
        """It names a winner only if that one beats every other."""
        rows = sorted((row for row in self.tasks[task] if row.runs), key=lambda row: -(row.mean(row.measure) or 0))
        if len(rows) < 2:
            return ""
        if close := [row.variant for row in rows[1:] if not rows[0].beats(row)]:
            more = f" and {len(close) - 7} more" if len(close) > 7 else ""
            return f"No winner: {', '.join([rows[0].variant, *close[:7]])}{more} differ by no more than noise."
        return f"{rows[0].variant} does best, by more than noise."

    def paper_figures(self, row: Row) -> dict[str, Any]:
        mean, std, nodes = paper.RESULTS.get((paper.environment(row.task), row.variant), (None,) * 3)
        ours = row.mean("mean_return")
        verdict = None if mean is None or ours is None else paper.difference(ours, row.interval, mean)
        return {"paper_return": mean, "paper_std": std, "paper_nodes": nodes, "against_paper": verdict}

    def summaries(self) -> list[dict[str, Any]]:
        return [row.to_json() | (self.paper_figures(row) if self.with_paper else {}) for row in self.rows]

    def to_json(self) -> dict[str, Any]:
        runs = [
            {"task": r.task, "variant": r.variant, "seed": seed, **r.runs[seed]}
            for r in self.rows
            for seed in sorted(r.runs)
        ]
        return {
            "title": self.title,
            "folder": str(self.folder),
            "rows": self.summaries(),
            "conclusions": {task: self.conclusion(task) for task in self.tasks},
            "runs": runs,
            "failures": [
                {name: getattr(f, name) for name in ("task", "variant", "seed", "error")} for f in self.failures
            ],
        }
