"""The `tuil` command. Each command imports the engine only when it runs, so that `--help` is instant."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from tuil.cli import auditing, inspecting, studies, training, verifying
from tuil.cli.output import complain, start_app
from tuil_core import __version__
from tuil_core.base.errors import InputError, TuilError, describe

app = typer.Typer(
    name="tuil",
    help="Turn a reinforcement-learning agent into a decision tree. With no command, it opens the app.",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    *(training.train, training.check, inspecting.runs, inspecting.show, inspecting.open_, inspecting.evaluate),
    *(inspecting.explain, auditing.audit, inspecting.export, verifying.verify, training.frontier, training.record),
    *(studies.compare, studies.study, studies.reproduce),
):
    app.command(command.__name__.rstrip("_"))(command)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    if version:
        print(f"tuil {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        start_app()


def run(arguments: list[str]) -> int:
    """Run a command and give its exit code. Every failure becomes one message."""
    try:
        code = app(arguments, prog_name="tuil", standalone_mode=False)
        sys.stdout.flush()
        return code if isinstance(code, int) else 0
    except TuilError as error:
        complain(error)
        return error.exit_code
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "tuil")
        complain(InputError(getattr(error, "format_message", error.__str__)(), f"See: {command} --help"))
        return InputError.exit_code
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except BrokenPipeError:
        return 0
    except Exception as error:
        if os.environ.get("TUIL_DEBUG"):
            raise
        complain(TuilError(f"The work failed ({describe(error)}).", "Set TUIL_DEBUG=1 to see where."))
        return TuilError.exit_code


def main() -> None:
    gc.set_threshold(200_000)  # a command makes many objects and little garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # training uses one anyway, and more take time to start
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="tuil.plain")
    sys.exit(run(sys.argv[1:]))
