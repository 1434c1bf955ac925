"""MLflow's web application over a workspace's runs."""

import os
from typing import Any

from mlflow.server.constants import (
    ARTIFACT_ROOT_ENV_VAR,
    BACKEND_STORE_URI_ENV_VAR,
    REGISTRY_STORE_URI_ENV_VAR,
)

from vpstorage.workspace import Workspace


def make_app() -> Any:
    """What `mlflow server` runs in each of its workers, without the job runners that it adds."""
    tracker = Workspace().tracker
    os.environ.update(
        {
            BACKEND_STORE_URI_ENV_VAR: tracker.uri,
            REGISTRY_STORE_URI_ENV_VAR: tracker.uri,
            ARTIFACT_ROOT_ENV_VAR: tracker.artifacts.as_uri(),
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }
    )
    from mlflow.server.fastapi_app import create_fastapi_app  # reads those variables when imported

    return create_fastapi_app()
