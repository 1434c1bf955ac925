"""Schedules, each a Prefect deployment with its request as the parameters."""

import importlib
import socket
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import DeploymentFilter
from prefect.client.schemas.objects import WorkQueueStatus
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule

from vpcore.errors import InputError, unknown
from vpcore.hands.file import HandFile
from vpflows.servers.addresses import has_own_prefect, is_served
from vpflows.unattended.deployments import POOL, create_pool, templates
from vpflows.unattended.timetable import Schedule, Timing, write_copy
from vpstorage.workspace import Workspace

TAG, HAND = "vp-schedule", "hand:"


class Schedules:
    def __init__(self, client: SyncPrefectClient, workspace: Workspace) -> None:
        self._client, self._workspace = client, workspace

    def all(self) -> list[Schedule]:
        """By name. This also renews the workspace's copy."""
        with self._workspace.lock("schedules"):
            schedules = [_described(deployment) for deployment in self._deployments().values()]
            if has_own_prefect():
                write_copy(self._workspace, schedules)
        return schedules

    def add(
        self, flow: str, request: dict[str, Any], hand: HandFile, timing: Timing, name: str | None
    ) -> Schedule:
        """Adding the same schedule again changes nothing."""
        queue = hand.computer or ("default" if hand.is_simulated else socket.gethostname())
        # Otherwise the run takes the workspace of its worker, which stays right when that is moved.
        here = not (has_own_prefect() or hand.computer)
        parameters = {"request": request, "workspace": str(self._workspace.root) if here else None}
        with self._workspace.lock("adding-schedule"):
            taken = self._deployments()
            for other in taken.values():
                same = (other.parameters, str(_described(other).timing), _described(other).flow)
                if same == (parameters, str(timing), flow) and name in (None, other.name):
                    return self._find(other.name)
            if name in taken:
                raise InputError(
                    f"There is a schedule '{name}' already. 'vp schedule remove {name}' removes it."
                )
            names = (f"{flow}-{hand.name}" + (f"-{number}" if number > 1 else "") for number in count(1))
            name = name or next(free for free in names if free not in taken)
            if name == flow:
                raise InputError(f"--name: '{name}' is the flow's own deployment. Choose another name.")
            self._deploy(name, flow, parameters, hand.name, timing, queue)
        return self._find(name)

    def pause(self, name: str) -> Schedule:
        self._client.pause_deployment(self._deployment(name).id)
        return self._find(name)

    def resume(self, name: str) -> Schedule:
        deployment = self._deployment(name)
        for rule in deployment.schedules:  # Prefect's UI can also switch these off
            if not rule.active:
                self._client.update_deployment_schedule(deployment.id, rule.id, active=True)
        self._client.resume_deployment(deployment.id)
        return self._find(name)

    def remove(self, name: str) -> Schedule:
        deployment = self._deployment(name)
        self._client.delete_deployment(deployment.id)
        self.all()
        return _described(deployment)

    def are_served(self, schedules: list[Schedule]) -> bool:
        """Whether a worker is taking runs from each one's queue."""
        if has_own_prefect():
            return is_served(self._workspace)
        queues = self._client.read_work_queues(POOL) if schedules else []
        polled = {queue.name for queue in queues if queue.status == WorkQueueStatus.READY}
        return bool(schedules) and {schedule.queue for schedule in schedules} <= polled

    def _deploy(
        self, name: str, flow: str, parameters: dict[str, Any], hand: str, timing: Timing, queue: str
    ) -> None:
        template = templates()[flow]
        module, _, function = template["entrypoint"].rpartition(".")
        schema = getattr(importlib.import_module(module), function).parameters.model_dump_for_openapi()
        create_pool(self._client)
        id = self._client.create_deployment(
            self._client.create_flow_from_name(flow),
            name,
            schedules=[DeploymentScheduleCreate(schedule=_rule(timing), active=True)],
            parameters=parameters,
            parameter_openapi_schema=schema,
            entrypoint=template["entrypoint"],
            pull_steps=[],
            work_pool_name=POOL,
            work_queue_name=queue,
            job_variables=template["work_pool"]["job_variables"],
            tags=[TAG, HAND + hand],
        )
        self._queue_first_runs(id)

    def _queue_first_runs(self, id: UUID) -> None:
        """The server would do so only some seconds later, by when the first may have been due."""
        self._client.request(
            "POST", "/deployments/{id}/schedule", path_params={"id": id}, json={"max_runs": 3}
        )

    def _find(self, name: str) -> Schedule:
        return next(schedule for schedule in self.all() if schedule.name == name)

    def _deployment(self, name: str) -> DeploymentResponse:
        deployments = self._deployments()
        if name not in deployments:
            raise InputError(unknown("schedule", name, deployments))
        return deployments[name]

    def _deployments(self) -> dict[str, DeploymentResponse]:
        ours = DeploymentFilter.model_validate({"tags": {"all_": [TAG]}})
        found = self._client.read_deployments(deployment_filter=ours)
        return {deployment.name: deployment for deployment in sorted(found, key=lambda each: each.name)}


def hand_of(tags: list[str]) -> str:
    """Of a schedule, or of one of its runs."""
    return next((tag.removeprefix(HAND) for tag in tags if tag.startswith(HAND)), "")


def _rule(timing: Timing) -> CronSchedule | IntervalSchedule:
    if timing.every and timing.anchor:
        return IntervalSchedule(
            interval=timedelta(seconds=timing.every), anchor_date=timing.anchor, timezone="UTC"
        )
    try:
        return CronSchedule(cron=str(timing.cron), timezone=timing.timezone)
    except ValueError:
        raise InputError(f"--cron: Prefect cannot follow '{timing.cron}' in {timing.timezone}.") from None


def _described(deployment: DeploymentResponse) -> Schedule:
    timing, rules = Timing(), [each.schedule for each in deployment.schedules]
    if len(rules) == 1 and isinstance(rule := rules[0], CronSchedule):
        timing = Timing(cron=rule.cron, timezone=rule.timezone or "UTC")
    elif len(rules) == 1 and isinstance(rule, IntervalSchedule):
        timing = Timing(
            every=rule.interval.total_seconds(),
            anchor=datetime.fromtimestamp(rule.anchor_date.timestamp(), UTC),
        )
    flows = {template["entrypoint"]: name for name, template in templates().items()}
    return Schedule(
        name=deployment.name,
        flow=flows.get(deployment.entrypoint, ""),
        hand=hand_of(deployment.tags),
        timing=timing,
        paused=deployment.paused or not any(each.active for each in deployment.schedules),
        queue=deployment.work_queue_name or "default",
    )
