"""Whether a run should start now, and its turn at the hand."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta

from filelock import Timeout
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.states import Cancelled

from vpcore.hands.file import HandFile
from vpcore.hands.lock import HandBusy, reserve
from vpstorage.workspace import Workspace

STARTING = timedelta(minutes=1)
"""A run's process may take this long to start, even if its schedule fires again meanwhile."""
POLL_SECONDS = 2


class Skip(Exception):
    """A run that ends without doing anything, and without being a failure."""


def skipped(reason: str) -> State:
    return Cancelled(name="Skipped", message=reason)


def check_due(run: FlowRun, workspace: Workspace) -> None:
    """A worker that comes back starts every run that it has missed, all at once."""
    if _is_fresh_from_schedule(run) and (reason := why_missed(run, workspace, STARTING)):
        raise Skip(reason)


def why_missed(run: FlowRun, workspace: Workspace, grace: timedelta = timedelta(0)) -> str | None:
    """Why a scheduled run should no longer start, if so."""
    due = (
        run.state and run.state.is_scheduled() and run.next_scheduled_start_time
    ) or run.expected_start_time
    assert due is not None
    late = datetime.now(UTC) - due
    if late > timedelta(minutes=workspace.config.late_minutes):
        return f"It was due at {due.astimezone():%Y-%m-%d %H:%M}, and nothing was serving."
    if late > grace and _is_overtaken(run):
        return "Nothing was serving, and the next run of its schedule is due already."
    return None


def hand_over(run: FlowRun, file: HandFile) -> None:
    """Send a run that has reached another queue than its hand's computer's on to that."""
    if run.deployment_id and file.computer and run.work_queue_name != file.computer:
        with get_client(sync_client=True) as client:
            passed = client.create_flow_run_from_deployment(
                run.deployment_id,
                parameters=run.parameters,
                work_queue_name=file.computer,
                idempotency_key=str(run.id),
            )
        raise Skip(f"It was passed on to the queue '{file.computer}', as the run '{passed.name}'.")


@contextmanager
def turn_at(file: HandFile, run: FlowRun, workspace: Workspace, who: str) -> Iterator[None]:
    """Have the hand for a whole flow. A worker's run waits for it; a command says who has it.

    Commands may share a simulated hand, but a worker's runs take turns at it as at a real one.
    """
    with ExitStack() as held:
        while True:
            try:
                if not file.is_simulated:
                    held.enter_context(reserve(file, who))
                elif run.deployment_id:
                    held.enter_context(workspace.lock(f"hand-{file.name}").acquire(blocking=False))
                break
            except (HandBusy, Timeout):
                if not run.deployment_id:
                    raise
            if _is_fresh_from_schedule(run) and _is_overtaken(run):
                raise Skip(f"Hand '{file.name}' was in use until the next run of its schedule was due.")
            time.sleep(POLL_SECONDS)
        yield


def _is_fresh_from_schedule(run: FlowRun) -> bool:
    """A retry has work to finish, and someone has decided that it should."""
    return run.auto_scheduled and run.run_count <= 1


def _is_overtaken(run: FlowRun) -> bool:
    """Whether a later run of the same schedule is due."""
    assert run.expected_start_time is not None
    if run.run_count > (0 if run.state and run.state.is_scheduled() else 1):
        return False
    period = {"after_": run.expected_start_time + timedelta(milliseconds=1), "before_": datetime.now(UTC)}
    later = FlowRunFilter.model_validate(
        {"deployment_id": {"any_": [run.deployment_id]}, "expected_start_time": period}
    )
    with get_client(sync_client=True) as client:
        return any(other.auto_scheduled for other in client.read_flow_runs(flow_run_filter=later, limit=10))
