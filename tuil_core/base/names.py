"""Finds features among named columns, whatever the case, spacing or unit of their names."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from string import ascii_lowercase
from typing import NamedTuple

from tuil_core.base.errors import InputError
from tuil_core.base.schema import Feature

OBSERVATION = ("obs", "observations", "observation", "states", "state")

_BRACKETS = re.compile(r"(?<=\S)\s*[(\[](?!\s*\d+\s*[)\]])(?!\W*(?:next|prev))([^()\[\]]*)[)\]]\s*$", re.IGNORECASE)
_PER_SECOND = ("", "s", "sec", "pers", "persec", "persecond", "ps", "s1")
_SCALES = {
    "angle": {"rad radian radians": 1, "deg degree degrees": math.pi / 180, "mrad": 1e-3},
    "length": {"m meter meters metre metres": 1, "cm": 1e-2, "mm": 1e-3, "km": 1e3, "ft": 0.3048},
}
_UNITS = {  # by their keys: what each measures, and its size
    word + rate: (f"{quantity} rate" if rate else quantity, size)
    for quantity, scales in _SCALES.items()
    for spellings, size in scales.items()
    for word in spellings.split()
    for rate in _PER_SECOND
}
_UNITS |= {"rpm": ("angle rate", math.tau / 60), "dps": ("angle rate", math.pi / 180)}
_UNITS |= {"kph": ("length rate", 1 / 3.6), "kmh": ("length rate", 1 / 3.6), "mph": ("length rate", 0.44704)}


class Source(NamedTuple):
    """The column that holds a feature, and the factor that turns its unit into the feature's."""

    column: int
    factor: float = 1.0


@dataclass(frozen=True)
class Advice:
    """How to word a mismatch: who has the columns, who needs the features, and what settles it."""

    holder: str
    needer: str
    remedy: str
    field: str = ""


@lru_cache(maxsize=2**14)
def _parts(name: str) -> tuple[tuple[str, ...], str]:
    """A name's words, and the unit in brackets at its end. A prime or `t+1` reads as `next`."""
    text = unicodedata.normalize("NFKC", name).replace("°", " deg ")
    text = re.sub(r"(?<![^\W_])t\s*\+\s*1(?!\d)|(?<=[\w\]])['\u2032’](?![^\W\d_])", " next ", text)
    text = re.sub(r"(?<![^\W_])t\s*[-−]\s*\d+", " prev ", text)
    unit = _BRACKETS.search(text)
    stem = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[: unit.start()] if unit else text)
    return tuple(re.findall(r"[^\W\d_]+|\d+", stem.casefold())), _squeezed(unit[1]) if unit else ""


def _squeezed(unit: str) -> str:
    return re.sub(r"[\s_/·*.]+|\^?[-−]1$", "", unit.casefold())


def words(name: str) -> tuple[str, ...]:
    """The words and numbers of a name, in lower case and without its unit."""
    return _parts(name)[0]


def key(name: str) -> str:
    """What the spellings of one name have in common."""
    parts = words(name)
    return "".join(f"{word}." if word.isdecimal() else word for word in parts) if parts else name


def numbered(name: str) -> tuple[str, int] | None:
    """The stem and the number of a name such as `obs_3`, `x[3]` or `3`."""
    *stem, last = words(name) or ("",)
    return ("".join(stem), int(last)) if last.isdecimal() and len(last) < 9 else None


def series(names: Sequence[str]) -> dict[str, list[int]]:
    """For each stem that is numbered from 0 or 1 without a gap, the indices of its names in that order."""
    found: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for index, name in enumerate(names):
        if parts := numbered(name):
            found[parts[0]].append((parts[1], index))
    return {
        stem: [index for _, index in sorted(members)]
        for stem, members in found.items()
        if sorted(number for number, _ in members) in (list(range(len(members))), list(range(1, len(members) + 1)))
    }


def listed(names: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(name or "(unnamed)" for name in names[:most])
    return shown + f" and {len(names) - most:,} more" * (len(names) > most)


def find(name: str, names: Sequence[str]) -> list[int]:
    """The indices of the names that are spelled exactly so, or else of those that are spelled alike."""
    exact = [index for index, other in enumerate(names) if other == name]
    return exact or [index for index, other in enumerate(names) if key(other) == key(name)]


def by_name(features: Sequence[Feature], columns: Sequence[str]) -> list[Source | None]:
    """Each feature's column, where exactly one has its name. The names from before a renaming count too."""
    spellings: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for index, column in enumerate(columns):
        parts, unit = _parts(column)
        spellings[key(column)].append((index, unit))
        if len(parts) > 1 and parts[0] in OBSERVATION and not parts[1].isdecimal():  # as in obs.pole_angle
            spellings[key(" ".join(parts := parts[1:]))].append((index, unit))
        for cut in range(max(1, len(parts) - 4), len(parts)):
            if (suffix := "".join(parts[cut + (parts[cut] == "in") :])) in _UNITS:  # as in pole_angle_rad
                spellings[key(" ".join(parts[:cut]))].append((index, suffix))
    attempts = []
    for names in ([f.name for f in features], [f.original or f.name for f in features]):
        own = set(names)
        found = [_source(name, f.unit, columns, spellings, own) for name, f in zip(names, features, strict=True)]
        taken = [source.column for source in found if source]
        twice = {column for column in taken if taken.count(column) > 1} if len(set(taken)) < len(taken) else ()
        attempts.append([None if source and source.column in twice else source for source in found])
    return min(attempts, key=lambda found: found.count(None))


def _source(
    name: str, unit: str, columns: Sequence[str], spellings: dict[str, list[tuple[int, str]]], own: set[str]
) -> Source | None:
    alike, stated = spellings.get(key(name), []), _parts(name)[1]
    if exact := [index for index, _ in alike if columns[index] == name]:
        return Source(exact[0]) if len(exact) == 1 else None
    wanted = stated or _squeezed(unit)
    alike = [(index, given) for index, given in alike if columns[index] not in own]
    alike = [(index, given) for index, given in alike if given == wanted] or alike
    if len(alike) != 1:
        return None
    index, given = alike[0]
    if given in _UNITS and wanted in _UNITS and _UNITS[given][0] == _UNITS[wanted][0]:
        return Source(index, _UNITS[given][1] / _UNITS[wanted][1])
    unconverted = wanted in _UNITS and given in _UNITS and _UNITS[given][1] != _UNITS[wanted][1]
    return None if unconverted or (stated and given and given != stated) else Source(index)


def by_order(features: Sequence[Feature], columns: Sequence[str]) -> list[int]:
    """The features' columns, where their names carry no meaning but an order: `obs_0`, `obs_1`, … or `a`, `b`, …"""
    named = {source.column for source in by_name(features, columns) if source}
    runs = [run for run in series(columns).values() if len(run) == len(features) > 1 and named <= set(run)]
    if len(runs) == 1:
        return runs[0]
    letters = [column.lower() for column in columns] == list(ascii_lowercase[: len(columns)])
    plain = not named and len(columns) == len(features) and (letters or len(columns) == 1)
    return list(range(len(columns))) if plain else []


def match(features: Sequence[Feature], columns: Sequence[str], advice: Advice) -> list[Source]:
    """Each feature's column: by name, or else by order."""
    named = by_name(features, columns)
    if None not in named:
        return [source for source in named if source]
    if order := by_order(features, columns):
        return list(map(Source, order))
    found = [source.column for source in named if source]
    missing = [feature.name for feature, source in zip(features, named, strict=True) if not source]
    spare = [column for index, column in enumerate(columns) if index not in found]
    message = f"{advice.needer} needs {listed(missing)}, and {advice.holder} has no single column for"
    message += f" {'it' if len(missing) == 1 else 'each'}{f' among {listed(spare)}' if spare else ''}."
    raise InputError(message, advice.remedy, advice.field)


def spelled(word: str) -> str:
    """A word of a table without the differences that nobody can see."""
    return unicodedata.normalize("NFC", " ".join(word.split()))


def folded(word: str) -> str:
    """What a word has in common with its other spellings: in another case, width or spacing, or with a full stop."""
    text = unicodedata.normalize("NFKC", " ".join(word.replace("_", " ").split())).casefold()
    return re.sub(r"(?<=[^\W\d])[ -](?=[^\W\d])|\.$", "", text)


def look_up(word: str, known: Sequence[str]) -> int | None:
    """The index of a word, or of its only other spelling. The case of a single letter is its meaning."""
    if word in known:
        return known.index(word)
    alike = [index for index, other in enumerate(known) if folded(other) == folded(word)]
    return alike[0] if len(alike) == 1 and len(word) > 1 else None
