"""Worker processes that never outlive the command that started them."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import TypeVar

from vpcore.errors import VpError

In = TypeVar("In")
Out = TypeVar("Out")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(work: Callable[[In], Out], items: Iterable[In], workers: int) -> Iterator[Out]:
    """Results as they finish. Items are taken only as workers need them, so they may be endless."""
    waiting = iter(items)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), initializer=_follow_parent)
    try:
        running = {pool.submit(work, item) for item in islice(waiting, workers + 1)}
        while running:
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            for future in finished:
                yield future.result()
                running |= {pool.submit(work, item) for item in islice(waiting, 1)}
    except BrokenProcessPool:
        raise VpError(
            "A worker process died. Finished episodes are kept; try again with --workers 1."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, which lets the present episode finish, and exit if the parent dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def watch() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
