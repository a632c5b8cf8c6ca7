"""Errors that are meant for people: what went wrong, and what to do about it."""

import difflib
import importlib
import os
import shlex
import sys
from collections.abc import Iterable
from types import ModuleType


class TuilError(Exception):
    exit_code = 3

    def __init__(self, message: str, hint: str = "", field: str = "") -> None:
        """`field` names the setting at fault, so that a form can mark it."""
        super().__init__(message, hint, field)
        self.message, self.hint, self.field = message, hint, field

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class InputError(TuilError):
    """A setting, name or file cannot be used."""

    exit_code = 2


class WorkError(TuilError):
    """The input was accepted, and the work then failed."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A hint for a mistyped name: the nearest known one, or else the first few."""
    names = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(word.lower(), names, n=1):
        return f"Did you mean {names[close[0]]}?"
    shown = list(names.values())
    return f"Choose from {', '.join(shown[:12])}{', …' if len(shown) > 12 else '.'}" if shown else ""


def printable(text: object) -> str:
    """Text without the control characters that could steer a terminal or break a line of code."""
    if (text := str(text)).isprintable():
        return text
    kept = "\u200c\u200d"  # joiners, which Persian and emoji need
    return "".join(c if c.isprintable() or c in kept else " " if c.isspace() else "\ufffd" for c in text)


def shell_line(*words: object) -> str:
    """Words quoted for this platform's shell."""
    from subprocess import list2cmdline

    return (list2cmdline if os.name == "nt" else shlex.join)(list(map(str, words)))


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def missing_extra(extra: str, purpose: str) -> InputError:
    """The error for an extra that is not installed. Its command names the extra's own packages."""
    from importlib.metadata import requires

    needs = (line.partition(";") for line in requires("tuil") or ())
    packages = [f'"{name.strip()}"' for name, _, marker in needs if marker.replace('"', "'").endswith(f"'{extra}'")]
    command = f"{shell_line(sys.executable)} -m pip install {' '.join(packages)}"
    return InputError(f"{purpose} needs the {extra} extra.", f"Install it with: {command}")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing_extra(extra, purpose) from error
