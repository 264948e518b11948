import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Report: TypeAlias = Callable[[int, float | None], None]

_INTERVAL = 0.5  # seconds, also before the first line, so that a short run shows none
_WIDTH = 30


@contextmanager
def reporter(progress: bool | Report | None) -> Iterator[Report | None]:
    """With None, there is a bar if stderr is a terminal or a notebook's."""
    if progress is None:
        progress = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    if callable(progress) or not progress:
        yield progress or None
        return
    bar = _Bar()
    try:
        yield bar.report
    finally:
        bar.show("")


class _Bar:
    def __init__(self) -> None:
        self._start = self._drawn = time.monotonic()
        self._line = ""

    def report(self, ticks: int, share: float | None) -> None:
        now = time.monotonic()
        if now - self._drawn < _INTERVAL:
            return
        self._drawn = now
        bar = "" if share is None else f"[{'#' * int(share * _WIDTH):.<{_WIDTH}}] {share:4.0%}  "
        self.show(f"{bar}{now - self._start:.0f} s  " + (f"{ticks:,} ticks" if ticks else "reading"))

    def show(self, line: str) -> None:
        if line or self._line:
            print(f"\r{line:<{len(self._line)}}\r", end="", file=sys.stderr, flush=True)
        self._line = line
