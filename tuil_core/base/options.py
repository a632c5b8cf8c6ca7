"""The kinds of setting, and how a value of each is read from typed text or from Python."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from typing import Any, Literal

from tuil_core.base.errors import InputError, suggest

Kind = Literal["source", "path", "table", "text", "word", "choice", "int", "float", "alpha", "flag", "names", "pairs"]


@dataclass(frozen=True)
class Option:
    """How a setting is typed and checked. `unset` says in words what happens when it is left empty."""

    kind: Kind
    group: str
    help: str
    unset: str = ""
    low: float = 0
    high: float = math.inf
    choices: tuple[str, ...] = ()

    def parse(self, name: str, raw: Any) -> Any:
        """One checked value, or None where it is empty."""
        value = str(raw).strip() if isinstance(raw, str | PathLike) else raw
        if value is None or (isinstance(value, str) and not value):
            return None
        try:
            return _convert(self, value)
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            hint = suggest(str(value), self.choices) if self.choices else f"Give {_expectation(self)}."
            raise InputError(f"{flag(name)} cannot be {str(value)[:80]!r}.", hint, name) from error


class InMemory:
    """A frame or arrays as the value of a setting. Unlike them, it can be compared and tested for truth."""

    def __init__(self, value: Any) -> None:
        self.value, self.__name__ = value, type(value).__name__


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def to_text(value: Any) -> str:
    """A value as it is typed in a flag or a form."""
    if isinstance(value, Mapping):
        return json.dumps(value)
    if isinstance(value, list | tuple):
        return json.dumps(value) if any("," in name for name in value) else ",".join(value)
    return "" if value is None else str(value)


def parse_whole(text: str, most: int = 2**62) -> int:
    if not (text.isdecimal() and len(text) < 20 and int(text) <= most):
        raise InputError(f"{text[:80]!r} is not a whole number from 0 {f'to {most:,}' if most < 2**62 else 'up'}.")
    return int(text)


def _convert(option: Option, value: Any) -> Any:
    typed = isinstance(value, str)
    match option.kind:
        case "source" if not isinstance(value, Real | list | dict):
            return value
        case "path" | "table" | "text" if typed:
            return value
        case "table" if not isinstance(value, Real):
            return value if isinstance(value, InMemory) else InMemory(value)
        case "word" | "choice" if typed and (option.kind == "word" or value.lower() in option.choices):
            return value.lower()
        case "alpha" if typed and value.lower() == "auto":
            return "auto"
        case "int" | "float" | "alpha" if not isinstance(value, bool):
            number = float(value)
            if math.isfinite(number) and option.low <= number <= option.high:
                if option.kind != "int":
                    return number
                if number.is_integer():
                    return int(number)
        case "flag" if str(value).lower() in ("true", "false"):
            return str(value).lower() == "true"
        case "names":
            listed = (json.loads(value) if value.startswith('["') else value.split(",")) if typed else value
            names = tuple(str(name).strip() for name in listed)
            if all(names):
                return names
        case "pairs":
            pairs = dict(_parse_pairs(value) if typed else value)
            to_plain(pairs)  # raises for what a run could not store
            return pairs or None
    raise ValueError(value)


def _parse_pairs(text: str) -> Any:
    if text.startswith("{"):
        return json.loads(text)
    pairs = (pair.split("=", 1) for pair in text.split(","))
    return {key.strip(): _parse_literal(value.strip()) for key, value in pairs}


def _parse_literal(text: str) -> Any:
    words = {"true": True, "false": False, "none": None, "null": None}
    if text.lower() in words:
        return words[text.lower()]
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text.strip("'\"")


def _expectation(option: Option) -> str:
    span = f"from {option.low:,} " + (f"to {option.high:,}" if math.isfinite(option.high) else "up")
    return {
        "int": f"a whole number {span}",
        "float": f"a number {span}",
        "alpha": f"a number {span}, or auto",
        "flag": "true or false",
        "names": "names separated by commas",
        "pairs": "name=value pairs separated by commas, or a JSON object, with finite numbers",
    }.get(option.kind, "text")


def to_plain(value: Any) -> Any:
    """JSON values. A Python object becomes a description in angle brackets, and cannot be loaded again."""
    return json.loads(json.dumps(value, allow_nan=False, default=_describe_object))


def _describe_object(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    name = getattr(getattr(value, "spec", None), "id", None) or getattr(value, "__name__", type(value).__name__)
    return f"<{name.strip('<>')}>"
