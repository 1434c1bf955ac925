"""MLflow's UI for a workspace, as one light process."""

import socket

from vpflows.servers.child import Child
from vpstorage.workspace import Workspace


def mlflow_ui(workspace: Workspace, listener: socket.socket) -> Child:
    environment = {"VP_WORKSPACE": str(workspace.root)}
    return Child(
        "MLflow's UI", "vpstorage.ui:make_app", environment, workspace.folder("mlflow") / "ui.log", listener
    )
