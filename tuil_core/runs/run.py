"""A saved run, read from its folder."""

import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tuil_core.base import files
from tuil_core.base.dataset import Dataset
from tuil_core.base.errors import InputError, printable
from tuil_core.base.schema import Schema
from tuil_core.base.settings import Settings, names_code
from tuil_core.runs.folder import EPISODES, FORMAT, HEAD, ROUNDS, SAMPLE, delete_run, is_locked, origin_of, round_file
from tuil_core.runs.headline import headline
from tuil_core.runs.receipts import receipt_of, write_receipt
from tuil_core.runs.records import EnvRecord, Episode, FrontierPoint, Result, Round, episodes_from_arrays
from tuil_core.tree import Tree
from tuil_core.tree.nodes import count_terms
from tuil_core.tree.space import StateSpace
from tuil_core.tree.stats import NodeStats, node_stats

_NAME = re.compile(r"\w[\w.+ -]{0,99}(?<![. ])")
_TRAIN_AGAIN = "Restore it from a copy, or train again."


class Run:
    """A saved run. Only its head is read at first, and the rest when it is asked for."""

    def __init__(self, path: Path, *, trust: bool = False) -> None:
        self.path, self._trust = path, trust
        with self._reading(HEAD):
            self._head = head = json.loads(files.read_text(path / HEAD))
            if head["format"] > FORMAT:
                raise InputError(f"{path} was saved by a newer tuil, in format {head['format']}.", "Upgrade tuil.")
            self.created = datetime.fromisoformat(head["created"]).astimezone(UTC)
            self.settings = Settings.parse(head["settings"])
            if self.settings.demos and "features" not in head["settings"]:  # saved when a log's rewards went unused
                self.settings = replace(self.settings, objective=None)
            self.env_name, self.expert_name = printable(head["env"]), printable(head["expert"]["name"])
            self.parent: str | None = head["parent"] and printable(head["parent"])
            self.result: Result | None = msgspec.convert(head["result"], Result | None)
            self.env_record: EnvRecord | None = msgspec.convert(head.get("environment"), EnvRecord | None)
            self.status, self.notes = printable(head["status"]), list(map(printable, head.get("notes", ())))
        if self.status == "running" and not is_locked(path):
            self.status = "interrupted"

    def __repr__(self) -> str:
        return f"<Run {self.name}>"

    def _repr_html_(self) -> str:
        from tuil_core.runs.display import run_html

        return run_html(self)

    def _reading(self, name: str) -> Any:
        return files.reading(self.path / name, "part of a run", _TRAIN_AGAIN)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def origin(self) -> str:
        """How its tree was made."""
        return origin_of(self.settings, self.parent)

    @property
    def has_tree(self) -> bool:
        return self.result is not None

    @property
    def expert_return(self) -> float | None:
        return self.result.expert_score.mean if self.result and self.result.expert_score else None

    @property
    def verdict(self) -> str:
        """In a sentence, whether the tree keeps the agent's return and acts like it. Empty until it is tested."""
        both = self.settings.objective == "both" and not self.parent
        return headline(self.result, wanted_both=both) if self.result else ""

    @property
    def terms(self) -> int | None:
        """Each use of a feature in the tree."""
        if self.result is None:
            return None
        return count_terms(self.tree.nodes) if self.result.terms is None else self.result.terms

    @cached_property
    def schema(self) -> Schema:
        with self._reading(HEAD):
            return Schema.from_json(self._head["schema"])

    @cached_property
    def tree(self) -> Tree:
        if not self.has_tree:
            raise InputError(f"The run {self.name} has no tree: it is {self.status} and has not finished a round.")
        with self._reading(HEAD):
            return Tree.from_json(self.schema, self._head["tree"])

    @cached_property
    def rounds(self) -> list[Round]:
        return [self._round(path) for path in self._round_files()]

    @property
    def round_count(self) -> int:
        return len(self._round_files())

    def _round_files(self) -> list[Path]:
        return sorted((self.path / ROUNDS).glob("[0-9]*.json"))

    def _round(self, path: Path) -> Round:
        with self._reading(f"{ROUNDS}/{path.name}"):
            return Round.from_json(self.schema, json.loads(files.read_text(path)))

    @cached_property
    def sample(self) -> Dataset:
        """Labelled states from training. There are none for a tree that came without data."""
        schema = self.schema
        with self._reading(SAMPLE):
            if not (self.path / SAMPLE).exists():
                return Dataset.empty(schema)
            arrays = files.read_arrays(self.path / SAMPLE)
            observations, labels = schema.check(arrays["observations"], arrays["labels"])
            return Dataset(observations, labels, arrays["weights"].astype(np.float64).reshape(len(labels)))

    @cached_property
    def episodes(self) -> list[Episode]:
        """A few episodes of the final tree, which can be stepped through without the environment."""
        with self._reading(EPISODES):
            path = self.path / EPISODES
            return episodes_from_arrays(self.schema, files.read_arrays(path)) if path.exists() else []

    @property
    def frontier(self) -> tuple[FrontierPoint, ...]:
        """The best tree of each size that `auto` tested. Any other run has only its own."""
        _, result = self.tree, self.result
        assert result is not None
        own = FrontierPoint(result.round, result.nodes, result.score, result.fidelity, result.own_fidelity, self.terms)
        return result.frontier or (own,)

    def tree_of(self, number: int) -> Tree:
        """The tree of one round."""
        return self._round(round_file(self.path, number)).tree

    @cached_property
    def space(self) -> StateSpace:
        """The states that claims are decided over. It assumes nothing that a saved state breaks."""
        seen = np.concatenate([self.sample.observations, *(episode.observations for episode in self.episodes)])
        return StateSpace.around(self.schema.fitted_to(seen), self.sample.observations if len(self.sample) else seen)

    def stats(self, tree: Tree | None = None) -> NodeStats:
        return node_stats(tree or self.tree, self.sample.observations, self.sample.labels, self.sample.weights)

    @property
    def trusted(self) -> bool:
        """Whether its environment and expert may be loaded: it names no code, or this user made it here."""
        return self._trust or not names_code(self.settings) or receipt_of(self.path, self.settings).exists()

    @property
    def expert_digest(self) -> str:
        return str(self._head["expert"].get("hash", ""))

    def summary(self) -> dict[str, Any]:
        """The run's figures as flat JSON values, with null where one does not apply."""
        return {
            "run": str(self.path),
            "name": self.name,
            "status": self.status,
            "created": self.created.isoformat(),
            "env": self.settings.to_json()["env"],
            "expert": self.expert_name or None,
            "algo": self.origin,
            "seed": self.settings.seed,
            "parent": self.parent,
            "notes": self.notes,
            "verdict": self.verdict,
            **Result.flatten(self.result),
            "terms": self.terms,
        }

    def rename(self, name: str) -> "Run":
        if not _NAME.fullmatch(name) or name == "latest":
            raise InputError(f"A run cannot be called {name!r}.", "Use letters, digits, spaces, '.', '-' and '_'.")
        target = self.path.with_name(name)
        if target == self.path:
            return self
        if os.path.lexists(target):
            raise InputError(f"There already is a run called {name}.", "Choose another name.")
        self._check_idle()
        receipt = receipt_of(self.path, self.settings)
        with files.writing(target):
            self.path.rename(target)
            if receipt.exists():
                write_receipt(target, self.settings)
                receipt.unlink()
        return Run(target, trust=self._trust)

    def delete(self) -> None:
        self._check_idle()
        delete_run(self.path)
        with suppress(OSError):
            receipt_of(self.path, self.settings).unlink()

    def _check_idle(self) -> None:
        if self.status == "running":
            raise InputError(f"{self.name} is still training.", "Stop it first.")
