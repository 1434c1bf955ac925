"""Prefect's API for one command, unless PREFECT_API_URL names a server.

Prefect's own temporary server would start only after the imports, die with Ctrl-C before the run's end
is recorded, and outlive kill -9.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock

from vpcore.errors import VpError
from vpflows.servers.child import HOST, serving
from vpstorage.workspace import Workspace

SERVER = {"PREFECT__SERVER_EPHEMERAL": "1", "PREFECT__SERVER_FINAL": "1", "PREFECT_UI_ENABLED": "false"}


@contextmanager
def prefect_api(workspace: Workspace) -> Iterator[Callable[[], None]]:
    """Enter this before importing Prefect. The server starts meanwhile; the value waits for it."""
    # The command reports errors itself, once. The logs still reach Prefect's API.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    if os.environ.get("PREFECT_API_URL"):
        yield _check_reachable
        return
    home = workspace.folder("prefect")
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")  # a proxy could not reach loopback
    os.environ.update(PREFECT_HOME=str(home), no_proxy=f"{direct},{HOST}" if direct else HOST)
    created = home / "created"
    with ExitStack() as starting:
        # Two servers that migrate the database at once both fail.
        starting.enter_context(FileLock(workspace.folder("locks") / "prefect.lock"))
        if not created.exists():
            for half_made in [*home.glob("prefect.db*"), *home.glob("memo_store.toml")]:
                half_made.unlink()
        with serving("prefect.server.api.server:create_app", SERVER, home / "server.log") as server:
            os.environ["PREFECT_API_URL"] = f"{server.url}/api"

            def wait() -> None:
                server.wait_until_ready()
                created.touch()
                starting.close()

            try:
                yield wait
            finally:
                _flush()
                del os.environ["PREFECT_API_URL"]


def _check_reachable() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise VpError(
                f"Prefect's server at {client.api_url} does not answer ({error}). Check PREFECT_API_URL."
            )


def _flush() -> None:
    """Send the logs and events that Prefect still holds, while there is a server to take them."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=5)
    EventsWorker.drain_all(timeout=5)
