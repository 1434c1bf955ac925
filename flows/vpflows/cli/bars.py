"""Progress on stderr: bars in a terminal, and a few plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from vpcore.progress import Advance

LOG_EVERY_SECONDS = 15


def bar(label: str, total: float | None) -> AbstractContextManager[Advance]:
    """Without a total, it shows only that something is going on."""
    return _drawn(label, total) if sys.stderr.isatty() else _logged(label, total)


@contextmanager
def _drawn(label: str, total: float | None) -> Iterator[Advance]:
    with Progress(
        TextColumn("{task.description:<36}", markup=False),
        BarColumn(25),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        transient=total is None,
        refresh_per_second=4,
    ) as progress:
        task = progress.add_task(label, total=total)
        yield lambda amount: progress.advance(task, amount)


@contextmanager
def _logged(label: str, total: float | None) -> Iterator[Advance]:
    start = shown = time.monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, shown
        done += amount
        if total and time.monotonic() - shown > LOG_EVERY_SECONDS:
            shown = time.monotonic()
            print(f"{label}: {done / total:.0%}", file=sys.stderr)

    print(f"{label}...", file=sys.stderr)
    yield advance
    print(f"{label}: done in {time.monotonic() - start:.0f} s", file=sys.stderr)
