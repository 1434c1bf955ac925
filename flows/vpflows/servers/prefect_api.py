"""Prefect's API for a command: that of PREFECT_API_URL, that of `vp serve`, or one of the command's own.

Prefect's own temporary server would start only after the imports, die with Ctrl-C before the run's end
is recorded, and outlive kill -9.
"""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from vpcore.errors import VpError
from vpflows.servers import addresses
from vpflows.servers.child import Child
from vpstorage.workspace import Workspace

ONLY_THE_API = {"PREFECT__SERVER_EPHEMERAL": "1", "PREFECT_UI_ENABLED": "false"}
Wait = Callable[[], None]


@contextmanager
def prefect_api(workspace: Workspace) -> Iterator[Wait]:
    """Enter this before importing Prefect. A server of its own starts meanwhile; the value waits for it."""
    # The command reports errors itself, once. The logs still reach Prefect's API.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    logging.raiseExceptions = False  # and a log line that cannot be sent is no error
    with ExitStack() as stack:
        wait: Wait = check_reachable
        if addresses.has_own_prefect() and addresses.is_served(workspace):
            use_own_server(workspace, addresses.url(workspace, "prefect"))
            wait = partial(_follow_serve, workspace)
        elif addresses.has_own_prefect():
            listener = stack.enter_context(addresses.listen())
            use_own_server(workspace, "http://{}:{}".format(*listener.getsockname()))
            _, wait = stack.enter_context(prefect_server(workspace, listener, ONLY_THE_API))
        stack.callback(_flush)
        yield wait


def use_own_server(workspace: Workspace, url: str) -> None:
    """For this process and those that it starts."""
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")  # a proxy could not reach loopback
    os.environ[addresses.OWN_PREFECT] = "1"
    os.environ.update(
        PREFECT_HOME=str(workspace.folder("prefect")),
        PREFECT_API_URL=f"{url}/api",
        PREFECT_UI_URL=addresses.url(workspace, "prefect"),
        no_proxy=f"{direct},{addresses.HOST}" if direct else addresses.HOST,
    )


@contextmanager
def prefect_server(
    workspace: Workspace, listener: socket.socket, environment: dict[str, str]
) -> Iterator[tuple[Child, Wait]]:
    """Start it on the workspace's database. Other commands can start theirs once it has been waited for."""
    home = workspace.folder("prefect")
    created = home / "created"
    with ExitStack() as starting:
        starting.enter_context(workspace.lock("prefect"))  # two that migrate the database at once both fail
        if not created.exists():
            for half_made in [*home.glob("prefect.db*"), *home.glob("memo_store.toml")]:
                half_made.unlink()
        target = "vpflows.servers.prefect_app:make_app"
        with Child("Prefect's server", target, environment, home / "server.log", listener) as server:

            def wait() -> None:
                server.wait_until_ready()
                created.touch()
                starting.close()

            yield server, wait


def check_reachable() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise VpError(
                f"Prefect's server at {client.api_url} does not answer ({error}). Check PREFECT_API_URL."
            )


def _follow_serve(workspace: Workspace) -> None:
    """Prefect retries each request for a minute, which is of no use while `vp serve` is stopped."""
    from prefect.settings import get_current_settings

    check_reachable()
    client = get_current_settings().client
    usual = client.max_retries

    def follow() -> None:
        while True:
            client.max_retries = usual if addresses.is_served(workspace) else 0
            time.sleep(0.5)

    threading.Thread(target=follow, daemon=True).start()


def _flush() -> None:
    """Send the logs and events that Prefect still holds, while there is a server to take them."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=5)
    EventsWorker.drain_all(timeout=5)
