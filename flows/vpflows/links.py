"""Each MLflow run links to the Prefect run that made it, and back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import httpx
from prefect import get_client
from prefect.client.schemas.actions import ArtifactCreate
from prefect.context import get_settings_context
from prefect.runtime import flow_run
from prefect.settings import get_current_settings

from vpflows.provenance import code_tags
from vpflows.servers.addresses import mlflow_link
from vpstorage.outbox import Report
from vpstorage.run import NOTE, Run
from vpstorage.workspace import Workspace

FLOW_RUN = "vp.prefect_run"
links: dict[str, str] = {}
"""The link to the first MLflow run of each flow run that is going on in this process."""


def prefect_link(id: object) -> str:
    return f"{get_current_settings().ui_url}/runs/flow-run/{id}"


@contextmanager
def tracked(
    workspace: Workspace, name: str, kind: str, hand: str, key: str | None = None, parent: str | None = None
) -> Iterator[Run]:
    """A run of `Tracker.run`."""
    with workspace.tracker.run(name, _tags(kind, hand), key, parent) as run:
        _linker(workspace, name)(run.id)
        yield run


@contextmanager
def reported(workspace: Workspace, name: str, kind: str, hand: str | None) -> Iterator[Report]:
    """A run that goes on whether or not MLflow answers."""
    report = Report(id=str(flow_run.id), name=name, tags=_tags(kind, hand))
    links.setdefault(report.id, "")
    with workspace.tracker.outbox.reporting(report, _linker(workspace, name)):
        yield report


def _tags(kind: str, hand: str | None) -> dict[str, str]:
    id = str(flow_run.id)
    tags = {"vp.kind": kind, FLOW_RUN: id, NOTE: f"[Open this run in Prefect]({prefect_link(id)})"}
    return tags | code_tags() | ({"vp.hand": hand} if hand else {})


def _linker(workspace: Workspace, name: str) -> Callable[[str], None]:
    """What to call with a run's id, from any thread."""
    id, settings, linked = flow_run.id, get_settings_context(), set()

    def link(run_id: str) -> None:
        url = mlflow_link(workspace, run_id)
        links[str(id)] = links.get(str(id)) or url
        if run_id not in linked:
            artifact = ArtifactCreate(
                type="markdown", data=f"[Open in MLflow: {name}]({url})", description=name, flow_run_id=id
            )
            with suppress(httpx.HTTPError), settings.model_copy(), get_client(sync_client=True) as client:
                client.create_artifact(artifact)
                linked.add(run_id)

    return link
