"""Flows that record episodes and goals."""

from typing import Any

from prefect import flow
from prefect.runtime import flow_run

from vpcore.hands.opening import Hand, inspect_hand
from vpflows.collector import Job, record_count, record_for
from vpflows.requests.collect import CollectRequest
from vpflows.requests.goals import GoalsRequest
from vpflows.steps import step
from vpstorage.store import Selection, Store, episode_id, job_id
from vpstorage.workspace import Workspace


@flow(name="collect")
def collect(request: CollectRequest, workspace: str) -> dict[str, Any]:
    hand, store = request.open(Workspace(workspace))
    # Named after the flow run, so that a retry goes on with the same job.
    added = record_episodes(request, hand, store, job_id(flow_run.scheduled_start_time, str(flow_run.id)))
    return {"episodes": len(added), "store": str(store.path), "total_episodes": len(store.ids())}


@flow(name="make-goals")
def make_goals(request: GoalsRequest, workspace: str) -> dict[str, Any]:
    goals = record_goals(request, inspect_hand(request.hand), Workspace(workspace))
    return {"goals": len(goals), "goal_set": goals.store.path.name, "path": str(goals.store.path)}


@step
def record_episodes(
    request: CollectRequest, hand: Hand, store: Store, id: str, experiment: str | None = None
) -> list[str]:
    """Record what job `id` still lacks, and return the ids of all its episodes."""
    stream = f"random/{request.seed}/{store.claim_turn(request.seed, id)}"
    job = Job(id, hand.path, store, stream, request.steps, experiment=experiment)
    if request.episodes:
        record_count(job, request.episodes, request.workers)
    if request.seconds:
        record_for(job, request.seconds, request.workers)
    return job.ids()


@step
def record_goals(request: GoalsRequest, hand: Hand, workspace: Workspace) -> Selection:
    job = request.job(workspace, hand)
    record_count(job, request.goals)
    return job.store.select([episode_id(job.id, index) for index in range(request.goals)])
