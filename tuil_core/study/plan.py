"""What a study runs: cases × a grid × seeds."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

from tuil_core.algorithms import users_of
from tuil_core.base import files
from tuil_core.base.errors import InputError, printable, suggest
from tuil_core.base.options import flag, parse_whole, to_text
from tuil_core.base.settings import OPTIONS, SOURCES, Settings, is_object, parse_values, relative_to
from tuil_core.base.usercode import split_reference
from tuil_core.base.version import __version__
from tuil_core.experts.load import side_files
from tuil_core.workflows.configure import algorithm_of, resolve

MAX_RUNS = 100_000
TASK = (*SOURCES, "env_args", "max_steps")  # runs that agree on these can be ranked against each other
_KEYS = ("title", "seeds", "settings", "grid", "case")


@dataclass(frozen=True)
class Cell:
    """One run of a study. `task` and `variant` are its row in the table."""

    values: dict[str, Any]
    task: str
    variant: str
    name: str

    @property
    def seed(self) -> int:
        return int(self.values["seed"])


@dataclass(frozen=True)
class Plan:
    """Each of `rows` holds the settings of one row, which runs once for each seed."""

    title: str
    rows: list[dict[str, Any]]
    seeds: list[int]
    paper: bool = False  # whether the paper's figures stand beside ours

    @classmethod
    def of(
        cls,
        title: str,
        shared: Mapping[str, Any],
        grid: Mapping[str, Any],
        seeds: int | Sequence[int],
        cases: Sequence[Mapping[str, Any]] = ({},),
        paper: bool = False,
    ) -> Self:
        """A setting goes to just the algorithms that it applies to, unless one case names both it and the algorithm."""
        axes = [listed if isinstance(listed, list) else [listed] for listed in grid.values()]
        seeds = parse_whole(seeds) if isinstance(seeds, str) else seeds
        count = seeds if isinstance(seeds, int) else len(seeds) if isinstance(seeds, list | tuple | range) else 0
        if isinstance(seeds, bool) or count < 1:
            raise InputError(f"The seeds cannot be {seeds!r}.", "Give how many, or a list of them.", "seeds")
        if not 0 < (total := len(cases) * math.prod(map(len, axes)) * count) <= MAX_RUNS:
            raise InputError(f"The study has {total:,} runs, and tuil takes 1 to {MAX_RUNS:,}.")
        points = [dict(zip(grid, values, strict=True)) for values in product(*axes)]
        given = [(parse_values({**shared, **case, **point}), case) for case in cases for point in points]
        rows = [_applicable(row, parse_values(case) if "algo" in case else {}) for row, case in given]
        if unused := {name for row, _ in given for name in row}.difference(*rows):
            hint = f"Leave it out, or add one of {', '.join(users_of(min(unused)))}."
            raise InputError(f"{flag(min(unused))} applies to none of these algorithms.", hint, min(unused))
        if any("seed" in row for row in rows):
            raise InputError("A study sets each run's seed itself.", "Use seeds = 5, or seeds = [0, 1, 2].", "seeds")
        for row in rows:
            resolve(Settings(**row))
        numbers = range(seeds) if isinstance(seeds, int) else (Settings.parse({"seed": seed}).seed for seed in seeds)
        return cls(printable(title), rows, list(dict.fromkeys(numbers)), paper)

    @classmethod
    def read(cls, path: Path) -> Self:
        content = files.read_toml(path)
        if unknown := [key for key in content if key not in _KEYS]:
            hint = "Put it under [settings] or [grid]." if unknown[0] in OPTIONS else suggest(unknown[0], _KEYS)
            raise InputError(f"{path} has the unknown key {unknown[0]!r}.", hint)
        with files.reading(path, "study", "It takes [settings], [grid] and [[case]] tables."):
            parts = (
                content.get("settings", {}),
                content.get("grid", {}),
                content.get("seeds", 5),
                content.get("case", [{}]),
            )
            try:
                plan = cls.of(content.get("title", path.stem), *parts)
            except InputError as error:
                raise InputError(f"In {path}: {error.message}", error.hint) from error
        return cls(plan.title, [relative_to(row, path.parent) for row in plan.rows], plan.seeds)

    @cached_property
    def cells(self) -> list[Cell]:
        """A cell's name holds a hash of its settings and its files, so a changed one is never taken as done."""
        rows = [relative_to(row, Path()) for row in self.rows]
        stored = [{name: Settings(**row).to_json()[name] for name in row} for row in rows]
        varying = [
            name for name in OPTIONS if len({json.dumps(row.get(name)) for row in stored if _applies(name, row)}) > 1
        ]
        digests = {path: _digest(path) for row in rows for path in input_files(row).values()}
        short = len({(path.parent.name, path.name) for path in digests}) == len(digests)
        of_task = [name for name in TASK if name in varying or name in ("env", "demos")]
        of_variant = ["algo", *(name for name in varying if name not in (*TASK, "algo"))]
        experts = {input_files(row).get("expert") for row in rows}
        digests |= {path: [*digests[path], *map(_digest, side_files(path))] for path in digests if path in experts}
        cells = {}
        for row, plain in zip(rows, stored, strict=True):
            task = _label(plain, of_task, short)
            variant = _label({"algo": resolve(Settings(**row)).algo} | plain, of_variant, short)
            facts = [__version__, plain, [digests[path] for path in input_files(row).values()]]
            digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:10]
            stem = files.slug(f"{task[:30]} {variant[:30]}", 61)
            for seed in self.seeds:
                cells[digest, seed] = Cell(row | {"seed": seed}, task, variant, f"{stem}-{digest}-{seed}")
        return list(cells.values())

    @property
    def resumable(self) -> bool:
        """A Python object has no hash by which an earlier run could be told to be the same."""
        return not any(is_object(row.get(name)) for row in self.rows for name in SOURCES)


def _applies(name: str, row: Mapping[str, Any]) -> bool:
    return algorithm_of(Settings(**row)).name in users_of(name)


def _applicable(row: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if name in own or _applies(name, row)}


def input_files(values: Mapping[str, Any]) -> dict[str, Path]:
    """The files that a run reads, by the setting that names each."""
    found = {}
    for name in SOURCES:
        if isinstance(source := values.get(name), str) and not is_object(source):
            path = (split_reference(source) or (Path(source),))[0]
            if path.is_absolute() and path.exists():
                found[name] = path
    return found


def _digest(path: Path) -> list[Any]:
    with files.reading(path, "input"):
        return [files.digest(file) for file in files.within(path)]


def _label(values: Mapping[str, Any], names: list[str], short: bool) -> str:
    words = []
    for name in (name for name in names if values.get(name) is not None):
        text = to_text(values[name])
        if name in SOURCES and short and Path(text).is_absolute():
            text = "/".join(Path(text).parts[-1 if split_reference(text) else -2 :])
        words.append(text if name in (*SOURCES, "algo") else f"{name}={text}")
    return printable(" ".join(words))
