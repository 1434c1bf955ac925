"""`vp serve`: Prefect's server, the runner and MLflow's UI, kept up together."""

import json
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from vpflows.servers import addresses
from vpflows.servers.child import Child
from vpflows.servers.mlflow_ui import mlflow_ui
from vpflows.servers.prefect_api import check_reachable, prefect_server, use_own_server
from vpstorage.workspace import Workspace

PARKING_SECONDS = 30
"""What a run gets to release its hand and record its end."""
LONGEST_PAUSE = 60
"""Seconds before a restart. The pause doubles while a part keeps dying."""


@dataclass(frozen=True)
class Served:
    links: dict[str, str]
    parts: list[Child]


@contextmanager
def serve(
    workspace: Workspace, prefect_port: int | None, mlflow_port: int | None, queues: list[str]
) -> Iterator[Served]:
    """A part that PREFECT_API_URL or MLFLOW_TRACKING_URI replaces is not started."""
    own_prefect, parts = addresses.has_own_prefect(), []
    with ExitStack() as stack:
        with workspace.lock("asking"):
            stack.enter_context(addresses.only_server(workspace))
            listeners = {}
            if own_prefect:
                listeners["prefect"] = stack.enter_context(
                    addresses.listen_as(workspace, "prefect", prefect_port)
                )
            if not workspace.tracker.on_server:
                listeners["mlflow"] = stack.enter_context(
                    addresses.listen_as(workspace, "mlflow", mlflow_port)
                )
        wait, prefect_url = check_reachable, addresses.url(workspace, "prefect")
        if own_prefect:
            use_own_server(workspace, prefect_url)
            static = str(workspace.folder("prefect", "ui"))
            settings = {"PREFECT_UI_API_URL": "/api", "PREFECT_UI_STATIC_DIRECTORY": static}
            server, wait = stack.enter_context(prefect_server(workspace, listeners["prefect"], settings))
            parts.append(server)
        else:
            from prefect.settings import get_current_settings

            prefect_url, queues = (
                str(get_current_settings().ui_url),
                queues or ["default", socket.gethostname()],
            )
        links = {"mlflow_url": addresses.mlflow_link(workspace), "prefect_url": prefect_url}
        starting = (
            [stack.enter_context(mlflow_ui(workspace, listeners["mlflow"]))] if "mlflow" in listeners else []
        )
        wait()
        starting.append(stack.enter_context(_runner(workspace, queues)))
        for part in starting:
            part.wait_until_ready()
        yield Served(links, parts + starting)


def keep_up(parts: list[Child], tell: Callable[[str], None]) -> None:
    """Restart whatever dies, until this process is stopped."""
    for _ in zip(*(_restarts(part, tell) for part in parts), strict=True):
        time.sleep(0.25)


def _restarts(part: Child, tell: Callable[[str], None]) -> Iterator[None]:
    """Watches a part, and yields whenever it would wait."""
    pause = 0.5
    while True:
        started = time.monotonic()
        while part.process.poll() is None:
            yield
        part.stop()
        pause = 1 if time.monotonic() - started > LONGEST_PAUSE else min(2 * pause, LONGEST_PAUSE)
        tell(f"{part.failure()} It starts again in {pause:.0f} s.")
        due = time.monotonic() + pause
        while time.monotonic() < due:
            yield
        part.start()


def _runner(workspace: Workspace, queues: list[str]) -> Child:
    environment = {
        "VP_WORKSPACE": str(workspace.root),
        "VP_QUEUES": json.dumps(queues),
        "PREFECT_WORKER_QUERY_SECONDS": "2",
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
    }
    log = workspace.folder("prefect") / "runner.log"
    return Child("The runner", "vpflows.unattended.runner:run", environment, log, grace=PARKING_SECONDS)
