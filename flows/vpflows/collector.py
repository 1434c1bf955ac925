"""Recording random episodes into a store, on every core if the hand is simulated.

Workers import this module, so it stays clear of torch, Prefect and MLflow.
"""

import atexit
import functools
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from vpcore.control.explorer import JUMP_SHARE, explore
from vpcore.data.episode import Purpose
from vpcore.data.seeds import derive_seed
from vpcore.errors import InputError
from vpcore.hands.file import read_hand_file
from vpcore.hands.opening import Hand, open_hand
from vpcore.progress import progress
from vpflows.workers import spread, usable_cores
from vpstorage.store import Store, episode_id

EPISODES_PER_WORKER = 10
"""With fewer, starting a process costs more than it saves."""


@dataclass(frozen=True)
class Job:
    """Episode i of a job depends only on `stream` and i, never on who records it."""

    id: str
    hand: Path
    store: Store
    stream: str
    steps: int
    purpose: Purpose = "random"
    jump_share: float = JUMP_SHARE
    experiment: str | None = None

    @property
    def label(self) -> str:
        return f"Recording {self.purpose} episodes"

    def record(self, hand: Hand, index: int) -> None:
        if hand.spec != self.store.hand:
            raise InputError(
                f"{self.hand} has changed, and no longer describes the hand of {self.store.path}."
            )
        seed = derive_seed(self.stream, index)
        origin = hand.origin(self.purpose, controller="random", experiment=self.experiment, seed=seed)
        self.store.add(episode_id(self.id, index), explore(hand, self.steps, origin, self.jump_share))

    def missing(self, indices: Iterable[int]) -> Iterator[int]:
        return (index for index in indices if episode_id(self.id, index) not in self.store)

    def ids(self) -> list[str]:
        return [id for id in self.store.ids() if id.startswith(f"{self.id}-")]


def record_count(job: Job, episodes: int, workers: int | None = None) -> None:
    """Record whichever of the job's first `episodes` are not in the store yet."""
    with job.store.working_on(job.id):
        missing = list(job.missing(range(episodes)))
        if not missing:
            return
        workers = workers or max(1, min(usable_cores(), len(missing) // EPISODES_PER_WORKER))
        with (
            progress(job.label, len(missing)) as advance,
            closing(_record(job, missing, workers)) as recorded,
        ):
            for _ in recorded:
                advance(1)


def record_for(job: Job, seconds: float, workers: int | None = None) -> None:
    """Start episodes until the time is up."""
    with job.store.working_on(job.id), progress(job.label, seconds) as advance:
        start = shown = time.monotonic()
        indices = takewhile(lambda _: time.monotonic() - start < seconds, job.missing(count()))
        with closing(_record(job, indices, workers or usable_cores())) as recorded:
            for _ in recorded:
                advance((now := min(time.monotonic(), start + seconds)) - shown)
                shown = now


def _record(job: Job, indices: Iterable[int], workers: int) -> Generator[None]:
    if workers > 1 and read_hand_file(job.hand).is_simulated:
        yield from spread(functools.partial(_record_in_worker, job), indices, workers)
    else:
        with open_hand(job.hand) as hand:
            for index in indices:
                job.record(hand, index)
                yield


def _record_in_worker(job: Job, index: int) -> None:
    job.record(_workers_hand(job.hand), index)


@functools.cache
def _workers_hand(path: Path) -> Hand:
    stack = ExitStack()
    hand = stack.enter_context(open_hand(path))
    atexit.register(stack.close)
    return hand
