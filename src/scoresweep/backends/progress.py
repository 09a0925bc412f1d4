"""One line of progress on standard error, for long runs on a terminal."""

import sys
import time

QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1


class Progress:
    def __init__(self) -> None:
        self._due = time.monotonic() + QUIET_SECONDS
        self._width = 0

    def show(self, text: str) -> None:
        if time.monotonic() >= self._due and sys.stderr is not None and sys.stderr.isatty():
            self._draw(f"scoresweep: {text}")
            self._due = time.monotonic() + _REDRAW_SECONDS

    def close(self) -> None:
        if self._width:
            self._draw("")

    def _draw(self, line: str) -> None:
        print(f"\r{line:{self._width}}\r", end="", file=sys.stderr, flush=True)
        self._width = len(line)
