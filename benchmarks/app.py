"""The real app in a pseudo-terminal: its first frame, a key's time to repaint, and frames a second in playback."""

import atexit
import os
import pty
import re
import select
import subprocess
import sys
import termios
import time

import large
import numpy as np
from common import header, row, scratch_home, timed

import tuil_core


class Terminal:
    def __init__(self, size, *arguments):
        self.near, far = pty.openpty()
        termios.tcsetwinsize(far, size[::-1])
        environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tuil", *arguments], stdin=far, stdout=far, stderr=far, env=environment
        )

        atexit.register(self.process.kill)

    def send(self, keys, words=None, seconds=60):
        """Press keys, and read until the words show or the time is up."""
        os.write(self.near, keys.encode())
        seen, deadline = b"", time.monotonic() + seconds
        while not (words and words.encode() in seen) and time.monotonic() < deadline:
            seen += os.read(self.near, 2**16) if select.select([self.near], [], [], 0.01)[0] else b""
        assert not words or words.encode() in seen, words
        return seen

    def quit(self):
        self.send("q", seconds=0.2)
        while self.process.poll() is None:
            self.send("", seconds=0.1)


def stepping(name, size, terminal):
    """The step counter is in the last pane to be painted."""
    terminal.send("", seconds=1)
    delays = []
    for step in range(1, 81):
        delays.append(timed(terminal.send, "n", f"step {step} of")[0])
        terminal.send("", seconds=0.05)
    frames = len(set(re.findall(rb"step (\d+) of", terminal.send(" ", seconds=4))))
    row(
        name,
        "{}×{}".format(*size),
        *(f"{1_000 * delay:.0f}" for delay in np.quantile(delays, [0.5, 0.95])),
        f"{frames / 4:.0f}",
    )
    terminal.quit()


with scratch_home():
    big, small = large.big_tree(2_001), tuil_core.train(env="CartPole-v1", algo="viper", max_nodes=7)
    starts = []
    for _ in range(5):
        starts.append(timed((terminal := Terminal((80, 24))).send, "", "Press Enter")[0])
        terminal.quit()
    print(f"First frame: {np.median(starts):.2f} s, the median of five.\n")
    header("Stepping", "Size", "Key to repaint: median, ms", "95th percentile, ms", "Frames a second")
    for size in ((80, 24), (200, 50)):
        for name, run in (("7 nodes", small), ("2,001 nodes", big)):
            (terminal := Terminal(size, "open", run.name)).send("", "step 0 of")
            stepping(name, size, terminal)
        (terminal := Terminal(size)).send("", "Press Enter")
        terminal.send("\x1bOR", "viper")
        for keys in ("/", "viper", "\r", "\x1bOQ"):
            terminal.send(keys, seconds=0.5)
        terminal.send("\x0c", "The paper")  # the default search on Acrobot, which keeps both cores busy
        terminal.send("jjjjj", seconds=0.5)
        terminal.send("\r", seconds=0.5)
        terminal.send("\r", " rounds")
        terminal.send("\x1bOR", seconds=1)
        terminal.send("\r", "step 0 of")
        stepping("7 nodes, while training", size, terminal)
