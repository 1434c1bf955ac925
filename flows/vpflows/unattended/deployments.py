"""The work pool, and the deployments of prefect.yaml."""

import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound

from vpcore.errors import VpError
from vpcore.yaml_file import read_yaml

FILE = Path(__file__).parents[1] / "prefect.yaml"
POOL = "visual-posturing"


def templates() -> dict[str, dict[str, Any]]:
    """Each flow's deployment in prefect.yaml, by name."""
    return {deployment["name"]: deployment for deployment in read_yaml(FILE)["deployments"]}


def create_pool(client: SyncPrefectClient) -> None:
    """Prefect's own command for this would ask GitHub for the job template."""
    from prefect.workers.process import ProcessWorker

    template = ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=POOL, type="process", base_job_template=template))


def are_deployed(client: SyncPrefectClient) -> bool:
    try:
        return all(
            client.read_deployment_by_name(f"{name}/{name}").version == template["version"]
            for name, template in templates().items()
        )
    except ObjectNotFound:
        return False


def deploy_all() -> None:
    """In a process of its own, since it imports every flow and so torch."""
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "prefect", "--no-prompt", "deploy", "--all", "--prefect-file", FILE],
            cwd=scratch,
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise VpError(f"'prefect deploy' failed: {(done.stdout + done.stderr)[-2000:]}")
