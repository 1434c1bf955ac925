"""`vp report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from vpflows.cli import options
from vpflows.cli.command import command
from vpflows.cli.tables import table

app = Typer()


@app.command()
def report(
    runs: Annotated[
        list[str] | None,
        Argument(
            metavar="RUN...", help="Ids of experiments or evaluations.", show_default="the newest experiment"
        ),
    ] = None,
    against: Annotated[
        str | None, Option(metavar="LABEL", help="What differences are taken from.", show_default="the first")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write.", show_default="in the workspace")
    ] = None,
    workspace: options.WorkspaceDir = None,
    as_json: options.Json = False,
) -> None:
    """Compare finished runs on one page, with CSV, PDF plots and a LaTeX table."""
    with command(workspace, as_json) as this:
        from vpflows import reporting

        result = reporting.report(this.workspace, runs or [], against, out)
        header, *rows = result["table"]
        this.show(
            result, table(header, rows), "The page: {report}\nCSV, PDF and LaTeX: {folder}".format(**result)
        )
