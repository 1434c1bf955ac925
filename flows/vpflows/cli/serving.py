"""`vp ui`, `vp serve` and `vp deploy`."""

import os
import shlex
import shutil
import sys
import webbrowser
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from vpflows.cli import options
from vpflows.cli.bars import bar, tell
from vpflows.cli.command import command

app = Typer()


def _port(usual: int) -> object:
    return Option(
        min=0, max=65535, help="On 127.0.0.1.", show_default=f"the last one, {usual}, or any free one"
    )


def ui_hint(workspace: Path | None) -> str:
    return f"Browse the runs: {typed(workspace, 'ui')}"


def typed(workspace: Path | None, *arguments: str) -> str:
    """The command to type, also where `vp` is not on the PATH."""
    program = "vp" if shutil.which("vp") else os.path.relpath(sys.argv[0])
    where = ["--workspace", str(workspace)] if workspace else []
    return shlex.join([program, *arguments, *where])


@app.command()
def ui(
    port: Annotated[int | None, _port(5000)] = None,
    browser: Annotated[bool, Option(help="Open a browser, when run from a terminal.")] = True,
    workspace: options.WorkspaceDir = None,
    as_json: options.Json = False,
) -> None:
    """Open MLflow's UI on the runs, until Ctrl-C."""
    with command(workspace, as_json) as this, ExitStack() as stack:
        from vpflows.servers.addresses import is_served, listen_as, mlflow_link
        from vpflows.servers.mlflow_ui import mlflow_ui

        home, server = this.workspace, None
        home.tracker.tidy()
        if not (home.tracker.on_server or is_served(home)):
            server = stack.enter_context(
                mlflow_ui(home, stack.enter_context(listen_as(home, "mlflow", port)))
            )
            server.wait_until_ready()
        link = mlflow_link(home)
        this.show({"mlflow_url": link}, f"MLflow: {link}", *(["Press Ctrl-C to stop."] if server else []))
        if browser and not as_json and sys.stdin.isatty():
            webbrowser.open(link)
        if server:
            server.process.wait()
            raise server.failure()


@app.command()
def serve(
    mlflow_port: Annotated[int | None, _port(5000)] = None,
    prefect_port: Annotated[int | None, _port(4200)] = None,
    queue: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A work queue to take runs from. Repeatable.",
            show_default="all; with PREFECT_API_URL, 'default' and this computer's name",
        ),
    ] = None,
    workspace: options.WorkspaceDir = None,
    as_json: options.Json = False,
) -> None:
    """Run the schedules, with Prefect's and MLflow's UIs, until stopped."""
    with command(workspace, as_json) as this, ExitStack() as stack:
        from vpflows.servers import supervisor

        with bar("Starting the servers", None):
            served = stack.enter_context(
                supervisor.serve(this.workspace, prefect_port, mlflow_port, queue or [])
            )
        lines = "MLflow:  {mlflow_url}\nPrefect: {prefect_url}".format(**served.links)
        this.show(served.links, lines, "Schedules are being served. Press Ctrl-C to stop.")
        supervisor.keep_up(served.parts, tell)


@app.command()
def deploy(workspace: options.WorkspaceDir = None, as_json: options.Json = False) -> None:
    """Register the work pool and every flow with Prefect, from the package's prefect.yaml."""
    with command(workspace, as_json) as this, this.prefect("vpflows.unattended.deployments"):
        from prefect import get_client

        from vpflows.unattended import deployments

        with get_client(sync_client=True) as client, bar("Deploying", None):
            deployments.create_pool(client)
            deployments.deploy_all()
        names = [f"{name}/{name}" for name in deployments.templates()]
        result = {"deployments": names, "pool": deployments.POOL, "file": str(deployments.FILE)}
        this.show(
            result, f"Deployed {', '.join(names)} to the pool '{deployments.POOL}', from {deployments.FILE}."
        )
