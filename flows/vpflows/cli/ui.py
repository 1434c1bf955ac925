"""`vp ui`."""

import os
import shlex
import shutil
import sys
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from vpflows.cli import options
from vpflows.cli.command import command

app = Typer()


def ui_hint(workspace: Path | None) -> str:
    """The command to type, also where `vp` is not on the PATH."""
    program = "vp" if shutil.which("vp") else os.path.relpath(sys.argv[0])
    where = ["--workspace", str(workspace)] if workspace else []
    return f"Browse the runs: {shlex.join([program, 'ui', *where])}"


@app.command()
def ui(
    port: Annotated[
        int | None, Option(min=0, max=65535, help="On 127.0.0.1.", show_default="5000, or any free one")
    ] = None,
    browser: Annotated[bool, Option(help="Open a browser, when run from a terminal.")] = True,
    workspace: options.WorkspaceDir = None,
    as_json: options.Json = False,
) -> None:
    """Open MLflow's UI on the runs, until Ctrl-C."""
    with command(workspace, as_json) as this:
        from vpflows.servers.mlflow_ui import mlflow_ui

        with mlflow_ui(this.workspace, port) as (link, server):
            this.show({"mlflow_url": link}, f"MLflow: {link}", *(["Press Ctrl-C to stop."] if server else []))
            if browser and not as_json and sys.stdin.isatty():
                webbrowser.open(link)
            if server:
                server.process.wait()
                raise server.failure()
