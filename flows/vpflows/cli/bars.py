"""Progress on stderr: bars in a terminal, and a few plain lines in a log."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from vpcore.progress import Advance, logged


def tell(line: str) -> None:
    print(line, file=sys.stderr)


def bar(label: str, total: float | None) -> AbstractContextManager[Advance]:
    """Without a total, it shows only that something is going on."""
    return _drawn(label, total) if sys.stderr.isatty() else logged(tell, label, total)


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
