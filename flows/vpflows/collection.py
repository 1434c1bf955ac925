"""Flows that record episodes and goals."""

from collections.abc import Generator, Iterable
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any

from prefect import flow

from vpcore.hands.opening import Hand, inspect_hand, open_hand
from vpflows.cluster import run_each
from vpflows.collector import Job, Recorder, record_count, record_for, record_here
from vpflows.inspection import require_mended
from vpflows.links import reported
from vpflows.requests.collect import CollectRequest
from vpflows.requests.goals import GoalsRequest
from vpflows.steps import step
from vpflows.unattended.shift import Outcome, Result, Shift, conduct
from vpstorage.store import Selection, Store, episode_id
from vpstorage.workspace import Workspace

BATCH = 10
"""Episodes in a task on a cluster, where each task opens the hand anew."""


@flow(name="collect")
def collect(request: CollectRequest, workspace: str | None = None) -> Outcome:
    """Add episodes of random motion to a store."""
    return conduct(_collect, request, workspace)


@flow(name="make-goals")
def make_goals(request: GoalsRequest, workspace: str | None = None) -> Outcome:
    """Drive the hand to random postures, and keep them as goals."""
    return conduct(_make_goals, request, workspace)


def _collect(request: CollectRequest, shift: Shift) -> Result:
    hand, store = request.open(shift.workspace)
    with reported(shift.workspace, f"collect {hand.spec.name}", "collection", hand.spec.name) as report:
        settings = request.model_dump(exclude={"hand", "workers"}, exclude_none=True)
        report.params |= {key: str(value) for key, value in (settings | {"store": store.path}).items()}
        require_mended(hand, store)
        try:
            added = record_episodes(request, hand, random_job(request, hand, store, shift.job, shift), shift)
        finally:
            report.metrics["episodes"] = shift.entry.episodes.get(shift.job, 0)
    result = {"episodes": len(added), "store": str(store.path), "total_episodes": len(store.ids())}
    return result | {"run_id": report.run_id}


def _make_goals(request: GoalsRequest, shift: Shift) -> Result:
    hand = inspect_hand(request.hand)
    with reported(shift.workspace, f"goals of {hand.spec.name}", "goals", hand.spec.name) as report:
        goals = record_goals(request, hand, shift.workspace)
        report.params |= {"goal_set": goals.store.name, "goals": str(len(goals)), "split": request.split}
    return {"goals": len(goals), "goal_set": goals.store.name, "path": str(goals.store.path)}


def random_job(
    request: CollectRequest, hand: Hand, store: Store, id: str, shift: Shift, **details: Any
) -> Job:
    stream = f"random/{request.seed}/{store.claim_turn(request.seed, id)}"
    room = shift.workspace.config.keep_free_gb
    motor_space = bool(hand.spec.postures) and not request.synergies
    return Job(
        id, hand.address, store, stream, request.steps, keep_free_gb=room, motor_space=motor_space, **details
    )


def record_episodes(request: CollectRequest, hand: Hand, job: Job, shift: Shift) -> list[str]:
    """Record what the job still lacks, and return the ids of its episodes that training may use.

    It is no step, because Prefect would send its arguments to a cluster along with each batch.
    """
    store, scheduler = job.store, shift.workspace.config.dask
    recorder: Recorder = partial(record_here, workers=request.workers)
    if scheduler and hand.simulated and not request.workers:
        recorder = partial(_record_on, scheduler)
    earlier = job.ids()
    shift.entry.episodes[job.id], aside = len(earlier), store.care.aside_ids().intersection(earlier)
    if request.episodes:
        record_count(job, request.episodes + len(aside), _counted(recorder, shift))
    if request.seconds and (left := request.seconds - shift.seconds_used) > 0:
        record_for(job, left, _counted(recorder, shift))
    return [id for id in job.ids() if id not in aside][: request.episodes]


@step
def record_goals(request: GoalsRequest, hand: Hand, workspace: Workspace, draw: str = "") -> Selection:
    job = request.job(workspace, hand, draw)
    record_count(job, request.goals)
    return job.store.select([episode_id(job.id, index) for index in range(request.goals)])


def _counted(recorder: Recorder, shift: Shift) -> Recorder:
    def record(job: Job, indices: Iterable[int]) -> Generator[int]:
        with closing(recorder(job, indices)) as recorded:
            for amount in recorded:
                shift.entry.episodes[job.id] += amount
                yield amount

    return record


def _record_on(scheduler: str, job: Job, indices: Iterable[int]) -> Generator[int]:
    waiting = iter(indices)
    calls = ({"job": job, "indices": batch} for batch in iter(lambda: list(islice(waiting, BATCH)), []))
    return run_each(scheduler, record_batch, calls, needs=[job.hand, job.store.path])


@step
def record_batch(job: Job, indices: list[int]) -> int:
    with open_hand(job.hand) as hand:
        for index in indices:
            if episode_id(job.id, index) not in job.store:  # Dask repeats the task of a worker that died
                job.record(hand, index)
    return len(indices)
