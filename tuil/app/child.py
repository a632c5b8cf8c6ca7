"""The process that does the app's long work: one pickled call comes in, and its events go out.

It stops, as on Ctrl-C, when its input closes. That also happens when the app dies.
"""

import _thread
import importlib
import inspect
import os
import pickle
import signal
import sys
import threading
from contextlib import closing, suppress
from typing import Any

from tuil_core.base.errors import TuilError, WorkError, describe


def main(preloaded: list[str]) -> None:
    inbox, outbox = os.fdopen(os.dup(0), "rb", buffering=0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a user's code prints goes to the log
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def send(event: Any) -> None:
        outbox.write(pickle.dumps(event))
        outbox.flush()

    def watch() -> None:
        inbox.read()
        _thread.interrupt_main()

    with suppress(KeyboardInterrupt, EOFError, BrokenPipeError):
        for module in preloaded:
            importlib.import_module(module)
        target, arguments, keywords = pickle.load(inbox)
        threading.Thread(target=watch, daemon=True).start()
        try:
            module, _, name = target.partition(":")
            result = getattr(importlib.import_module(module), name)(*arguments, **keywords)
            with closing(result if inspect.isgenerator(result) else (item for item in [result])) as events:
                for event in events:
                    send(event)
        except Exception as error:
            send(error if isinstance(error, TuilError) else WorkError(f"The work failed ({describe(error)})."))
    signal.signal(signal.SIGINT, signal.SIG_IGN)


if __name__ == "__main__":
    main(sys.argv[1:])
