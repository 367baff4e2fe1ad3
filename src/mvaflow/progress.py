"""Progress of long work: one line on a terminal, nothing in a log."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TextIO

_QUIET_SECONDS = 2.0
_REFRESH_SECONDS = 0.25
_ERASE_TO_END = "\x1b[K"


@contextmanager
def progress(label: str, total: int, stream: TextIO | None = None) -> Iterator[Callable[..., None]]:
    """`with progress("Boosting", 300) as advance:`, then `advance(n)` for each n units done.

    Work that ends within two seconds shows nothing. Jobs share the terminal with each other and with
    Snakemake, so the cursor is left at the start of the line, where the next writer overwrites it.
    """
    stream = stream or sys.stderr
    on_terminal = stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"
    start = monotonic()
    due, done, shown = start + _QUIET_SECONDS, 0, False

    def write(text: str) -> None:
        stream.write(f"{text}{_ERASE_TO_END}\r")
        stream.flush()

    def advance(n: int, note: str = "") -> None:
        nonlocal due, done, shown
        done += n
        if on_terminal and done and (now := monotonic()) >= due:
            due, shown = now + _REFRESH_SECONDS, True
            left = (now - start) * max(total - done, 0) / done
            write(f"{label}: {done:,} of {total:,}{note}, about {left:,.0f} s left")

    try:
        yield advance
    finally:
        if shown:
            write("")


@contextmanager
def reading_progress(n_files: int, stream: TextIO | None = None) -> Iterator[Callable[[int, int], None]]:
    """As `progress`, with `advance(files, events)`."""
    n_events = 0
    with progress("Reading", n_files, stream) as advance:

        def add(files: int, events: int) -> None:
            nonlocal n_events
            n_events += events
            advance(files, f" files, {n_events:,} events")

        yield add
