"""Options that several commands share, and flags made from the declared settings."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from tuil_core.base.options import flag
from tuil_core.base.settings import OPTIONS, Settings
from tuil_core.workflows.configure import choices_of

Command = TypeVar("Command", bound=Callable[..., Any])
_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_METAVARS = {
    "int": "N",
    "float": "X",
    "alpha": "X|auto",
    "path": "FILE",
    "table": "FILE",
    "names": "A,B,…",
    "pairs": "K=V,…",
}


def _run_names(incomplete: str) -> list[str]:
    from tuil_core.runs import list_runs

    return [name for name in ("latest", *(run.name for run in list_runs())) if name.startswith(incomplete)]


RunName = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's folder, its name, or latest.", autocompletion=_run_names)
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Trust = Annotated[bool, typer.Option("--trust", help="Run the code that someone else's run names.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that exists.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Settings from a file. Flags win over it.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The run's own folder, in place of the store.")]


def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Its named parameters, in a form that can be put in any order."""
    found = inspect.signature(function).parameters.values()
    return [item.replace(kind=_KEYWORD) for item in found if item.kind != item.VAR_KEYWORD]


def declare(command: Command, options: list[inspect.Parameter]) -> Command:
    """Let typer see these as the command's parameters."""
    command.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    command.__annotations__ = {item.name: item.annotation for item in options}
    return command


def with_settings(names: Collection[str] = tuple(OPTIONS), **helps: str) -> Callable[[Command], Command]:
    """Give a command that takes `**settings` a flag for each. Values arrive as typed, for the engine to check.

    `helps` say what a setting means to this command, where that differs from training.
    """

    def decorate(command: Command) -> Command:
        flags = [inspect.Parameter(name, _KEYWORD, default=None, annotation=_annotation(name, helps)) for name in names]
        return declare(command, [*flags, *parameters(command)])

    return decorate


def _annotation(name: str, helps: dict[str, str]) -> Any:
    option = OPTIONS[name]
    default = option.unset or getattr(Settings(), name)
    text = helps.get(name, option.help) + (f" Default: {default}." if default not in (None, ()) else "")
    if option.kind == "flag":
        return Annotated[bool | None, typer.Option(f"{flag(name)}/{flag(f'no_{name}')}", help=text, show_default=False)]
    metavar = "|".join(choices_of(name)) or _METAVARS.get(option.kind, name.upper())
    choices = (lambda: list(choices_of(name))) if choices_of(name) else None
    return Annotated[str | None, typer.Option(flag(name), help=text, metavar=metavar, autocompletion=choices)]
