"""MLflow's UI for a workspace, as one light process."""

from collections.abc import Iterator
from contextlib import contextmanager

from vpflows.servers.child import Server, is_free, serving
from vpstorage.workspace import Workspace

USUAL_PORT = 5000


@contextmanager
def mlflow_ui(workspace: Workspace, port: int | None) -> Iterator[tuple[str, Server | None]]:
    """The link to the runs, and the server, unless MLFLOW_TRACKING_URI names one that has its own UI."""
    tracker = workspace.tracker
    # Without the workflow type, a new browser gets MLflow's GenAI view, which shows no runs.
    page = f"/#/experiments/{tracker.experiment_id}/runs?workflowType=machine_learning"
    if tracker.on_server:
        yield tracker.uri.rstrip("/") + page, None
        return
    if port is None:
        port = USUAL_PORT if is_free(USUAL_PORT) else 0
    environment = {"VP_WORKSPACE": str(workspace.root)}
    with serving("vpstorage.ui:make_app", environment, workspace.folder("mlflow") / "ui.log", port) as server:
        server.wait_until_ready()
        yield server.url + page, server
