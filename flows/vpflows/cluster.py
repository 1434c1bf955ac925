"""Running a step many times: here, or on the Dask cluster that the workspace's settings name."""

import os
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import CancelledError
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, cast

from vpcore.errors import InputError, VpError, needs_extra
from vpstorage.workspace import Workspace

R = TypeVar("R")
PATIENCE = 30
"""Seconds to wait for a cluster's first worker."""


def run_each(
    scheduler: str | None,
    step: Callable[..., R],
    calls: Iterable[Mapping[str, Any]],
    needs: Iterable[Path | str] = (),
) -> Generator[R]:
    """The results in any order. Calls are taken only as workers need them, so they may be endless.

    `needs` are the paths that every worker must see; names and URLs among them are passed over.
    """
    if not scheduler:
        yield from (step(**call) for call in calls)
        return
    with needs_extra("dask", "The setting 'dask'"):
        from distributed import KilledWorker, as_completed
        from distributed.client import ClosedClientError
        from distributed.comm.core import CommClosedError
        from prefect_dask.task_runners import DaskTaskRunner

    with DaskTaskRunner(address=scheduler, client_kwargs={"timeout": 10}) as runner:
        workers = _usable_workers(runner, [path for path in needs if isinstance(path, Path)])
        waiting, futures, finished = iter(calls), {}, as_completed(loop=runner.client.loop)

        def submit(count: int) -> None:
            for call in islice(waiting, count):
                future = runner.submit(cast(Any, step), dict(call))
                futures[future.wrapped_future] = future
                finished.add(future.wrapped_future)

        try:
            submit(2 * workers)
            for done in finished:
                yield futures.pop(done).result()
                submit(1)
        except KilledWorker:
            raise VpError("Dask's workers keep dying on one task. They may need more memory.") from None
        except (CancelledError, ClosedClientError, CommClosedError):
            raise VpError(f"The Dask cluster at {scheduler} has gone. All finished work is kept.") from None


def shared_state(workspace: Workspace) -> list[Path]:
    """What a worker must see in order to log to the same MLflow as the flow."""
    return [] if workspace.tracker.on_server else [workspace.tracker.artifacts.parent]


def _usable_workers(runner: Any, paths: list[Path]) -> int:
    from distributed.exceptions import WorkerStartTimeoutError

    try:
        client = runner.client
        client.wait_for_workers(1, PATIENCE)
    except WorkerStartTimeoutError:
        raise VpError(
            f"The Dask cluster at {runner.address} has no workers. 'dask worker' starts some."
        ) from None
    except (OSError, ValueError) as error:
        raise VpError(
            f"The Dask cluster at {runner.address} cannot be used; check 'dask' in settings.yaml. {error}"
        ) from None
    threads = client.nthreads()
    if max(threads.values()) > 1:
        raise InputError(
            "Start Dask's workers with --nthreads 1, and --nworkers for more. Trainings that share a process "
            "would draw each other's random numbers."
        )
    for path in paths:
        for worker, sees in client.run(os.path.exists, str(path)).items():
            if not sees:
                raise InputError(
                    f"Dask's worker {worker} cannot see {path}. Put it on a shared disk at the same path, "
                    "or use an s3:// store and a tracking server."
                )
    return len(threads)
