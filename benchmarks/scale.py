"""What one episode of `sim` costs on a disk and on S3, and so what a million would.

python -m benchmarks.scale

It starts SeaweedFS on loopback, as the tests do.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tests.lab import s3
from vpcore.data.synergies import Synergies
from vpcore.hands.opening import inspect_hand
from vpcore.methods import METHODS
from vpcore.models.device import cpu_threads
from vpcore.models.vision import make_vision
from vpcore.training.dataset import prepare
from vpflows.collector import Job, record_count, record_here
from vpstorage.store import Store
from vpstorage.workspace import Workspace

EPISODES = 200


def timed(label: str, work: Callable[[], object]) -> object:
    start = time.perf_counter()
    result = work()
    each = (time.perf_counter() - start) / EPISODES
    print(f"| {label} | {1000 * each:.3g} ms | {each * 1e6 / 3600:.3g} hours |", flush=True)
    return result


def measure(where: str, store: Store) -> None:
    job = Job("job", "sim", store, "scale", 25)
    timed(
        f"Collecting to {where}, one process",
        lambda: record_count(job, EPISODES, lambda *it: record_here(*it, 1)),
    )
    for turn in ("first", "again"):
        timed(f"Listing with records from {where}, {turn}", store.records)
    for turn in ("first", "again"):
        timed(f"Reading from {where}, {turn}", lambda: all(map(store.read, store.ids())))


def main() -> None:
    hand = inspect_hand("sim").spec
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(scratch)
        local = Store.for_hand(workspace.place("sim"), hand)
        print("| | An episode | A million |\n|---|---|---|")
        measure("a disk", local)
        with s3(workspace.folder("s3")) as environment:
            os.environ.update(environment)
            measure("S3", Store.for_hand(workspace.place("s3://lab/sim"), hand))
        vision, episodes = make_vision(hand.views, METHODS["rssm"].settings.vision), local.select(local.ids())
        with cpu_threads(1):
            dataset = timed(
                "Reading and encoding for `rssm`",
                lambda: prepare(episodes, vision, Synergies.of(hand), 0.05, 0),
            )
        files = [path for path in Path(local.path, "episodes").rglob("*") if path.is_file()]
        track = next(iter(dataset.training.values()))
        sizes = {
            "Stored": sum(path.stat().st_size for path in files) / EPISODES,
            "Encoded, in the training's memory, which holds two copies": 2
            * sum(part.nbytes for part in track),
        }
        for label, size in sizes.items():
            print(f"| {label} | {size / 1e3:.0f} kB | {size / 1e3:.0f} GB |")
        print(f"| Files or objects | {len(files) / EPISODES:.0f} | {len(files) / EPISODES:.0f} million |")


if __name__ == "__main__":
    main()
