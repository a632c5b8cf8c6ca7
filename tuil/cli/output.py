"""Printing: results go to standard output, and everything else to standard error."""

import codecs
import errno
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from typing import TYPE_CHECKING, Any

from tuil_core.base.errors import InputError, TuilError, WorkError, printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

    from tuil_core.runs import Run

_PLAIN = {"≤": "<=", "≥": ">=", "±": "+/-", "→": "->", "…": "...", "✓": "ok", "≠": "!="}
_PLAIN |= dict(zip("−·✗│├└┤┄━█░▓▒●◆–⚠⊞", "-*x|+`+--#.%:o*-!+", strict=True))


def _plain(error: UnicodeError) -> tuple[str, int]:
    """Stand-ins for the signs that an output's encoding lacks."""
    assert isinstance(error, UnicodeEncodeError)
    lost = error.object[error.start : error.end]
    return "".join(_PLAIN.get(char, "." if "\u2800" <= char <= "\u28ff" else "?") for char in lost), error.end


codecs.register_error("tuil.plain", _plain)


def console(*, errors: bool = False) -> "Console":
    from rich.console import Console

    return Console(file=sys.stderr if errors else sys.stdout, markup=False, highlight=False, emoji=False)


def write(content: str | bytes) -> None:
    """If the reader has gone, the command still ends with its own exit code."""
    try:
        if isinstance(content, bytes):
            sys.stdout.buffer.write(content)
        else:
            sys.stdout.write(content)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second for a closed pipe
            raise WorkError(f"Cannot write the output: {error.strerror}.") from error


def say(*lines: "Text | str") -> None:
    from rich.text import Text

    screen = console()
    if not screen.is_terminal:
        return write("".join(f"{str(line).rstrip()}\n" for line in lines))
    with screen.capture() as captured:
        screen.print(Text("\n").join(Text(line) if isinstance(line, str) else line for line in lines), soft_wrap=True)
    return write(captured.get())


def say_json(value: Any) -> None:
    write(json.dumps(value, indent=2) + "\n")


def note(message: str) -> None:
    with suppress(OSError):
        print(printable(message), file=sys.stderr)


def complain(error: TuilError) -> None:
    note(f"Error: {error.message}")
    if error.hint:
        note(error.hint)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> list["Text | str"]:
    """Aligned columns that are never cut short, with the first few flush left. Rich's own is slow on 1,000 rows."""
    from rich.cells import cell_len
    from rich.text import Text

    cells = [header, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(index: int, cell: str) -> str:
        gap = " " * (widths[index] - cell_len(cell))
        return cell + gap if index < left else gap + cell

    lines = ["  ".join(padded(index, cell) for index, cell in enumerate(row)) for row in cells]
    return [Text(lines[0], "bold"), *lines[1:]]


@contextmanager
def working() -> Iterator[None]:
    """Whatever a user's environment or expert prints, from Python or from C, stays out of the result."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float, str], None]]:
    """Gives `update(stage, fraction, detail)`. Without a terminal, each stage is one line."""
    screen, stages = console(errors=True), set[str]()
    if not screen.is_terminal:

        def log(stage: str, fraction: float, detail: str) -> None:
            if stage not in stages:
                stages.add(stage)
                note(f"{stage}…")

        with working():
            yield log
        return
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    words = [TextColumn(f"{{task.{name}}}", markup=False) for name in ("description", "fields[detail]")]
    with (
        working(),
        Progress(words[0], BarColumn(20), TimeElapsedColumn(), words[1], console=screen, transient=True) as bar,
    ):
        task = bar.add_task("Starting", total=1.000001, detail="")
        yield lambda stage, fraction, detail: bar.update(task, description=stage, completed=fraction, detail=detail)


def say_run(run: "Run", most: int = 200) -> None:
    from tuil.views.style import legend
    from tuil.views.summary import run_lines, run_title
    from tuil.views.tree import tree_lines

    lines = [run_title(run), *run_lines(run)]
    if not run.has_tree:
        return say(*lines)
    stats = run.stats()
    drawn = tree_lines(run.tree, stats, min(console().width, 80), most)
    key = [legend(run.schema.actions)] * bool(stats.count[0] and not run.schema.actions.continuous)
    return say(*lines, "", *drawn, "", *key)


def start_app(run: "Run | None" = None, **episode: Any) -> None:
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("The app needs a terminal.", "Without one, try: tuil train --env CartPole-v1")
    from tuil.app.main import TuilApp

    app = TuilApp(run, **episode)
    app.run()
    if app.return_code:
        raise WorkError("The app stopped on an error.")
