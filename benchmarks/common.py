"""What the benchmarks share: a scratch store, a clock and a Markdown table."""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@contextmanager
def scratch_home():
    """An empty store, with the user's cached experts."""
    from tuil_core.base import files

    cache = files.cache_home()
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TUIL_HOME"] = folder
        Path(folder, "cache").symlink_to(cache, target_is_directory=True)
        yield Path(folder)


def timed(function, *arguments, **keywords):
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - start, result


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*names):
    row(*names)
    print("|---" * len(names) + "|")
