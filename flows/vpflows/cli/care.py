"""`vp upkeep` and `vp status`."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated

from rich.table import Table
from rich.text import Text
from typer import Argument, Option, Typer

from vpcore.errors import InputError
from vpflows.cli import options
from vpflows.cli.command import Result, command
from vpflows.cli.scheduling import NOT_SERVING, When, add_schedule, current_schedules
from vpflows.cli.serving import ui_hint
from vpflows.cli.tables import moment
from vpflows.durations import duration

app = Typer()
SHOWN = 3
"""The latest of each kind of event; --json has them all."""


@app.command()
def upkeep(
    model: Annotated[str, Argument(help="A registered name. Its champion is checked, once it has one.")],
    hand: options.Hand = "sim",
    store: Annotated[str | None, Option(help=options.STORE_HELP, show_default="the model's")] = None,
    episodes: Annotated[int, Option(help="To measure drift on.")] = 20,
    tolerance: Annotated[float, Option(help="The prediction error may grow by this factor.")] = 1.15,
    retrain_episodes: Annotated[
        int | None,
        Option(help="New ones for a challenger.", show_default="as many as the champion had, up to 1000"),
    ] = None,
    goals: Annotated[int, Option(help="Fresh goals for the comparison.")] = 40,
    steps: options.Steps = 10,
    force: Annotated[bool, Option("--force", help="Train a challenger even without drift.")] = False,
    take_up: Annotated[bool, Option(help="Let a challenger reel in the slack of stretched tendons.")] = True,
    accept_rig: Annotated[
        bool, Option("--accept-rig", help="Take the present light and framing as the usual ones.")
    ] = False,
    seed: options.Seed = 0,
    changes: options.Changes = None,
    device: options.Device = "auto",
    devices: options.Devices = 1,
    strategy: options.Strategy = "auto",
    plugins: options.Plugins = None,
    cron: options.Cron = None,
    every: options.Every = None,
    timezone: options.Timezone = None,
    name: options.ScheduleName = None,
    workspace: options.WorkspaceDir = None,
    as_json: options.Json = False,
) -> None:
    """Check the rig, measure drift, and retrain. A model becomes champion only if it is clearly better."""
    with command(workspace, as_json) as this:
        from vpflows.requests.upkeep import UpkeepRequest

        values = {"model": model, "hand": hand, "store": store, "episodes": episodes, "tolerance": tolerance}
        values |= {"retrain_episodes": retrain_episodes, "goals": goals, "steps": steps, "seed": seed}
        values |= {
            "force": force,
            "take_up": take_up,
            "accept_rig": accept_rig,
            "devices": devices,
            "strategy": strategy,
        }
        request = UpkeepRequest.parse(values | options.for_models(changes, device, plugins), "vp upkeep")
        if when := When(cron, every, timezone, name):
            if accept_rig:
                raise InputError(
                    "--accept-rig is for one run. On a schedule it would accept a dark room too."
                )
            add_schedule(this, "upkeep", request, when)
            return
        result = this.run_flow("vpflows.upkeep:upkeep", request)
        this.show(result, result["reason"], ui_hint(workspace))


@app.command()
def status(
    since: Annotated[str, Option(metavar="DURATION", help="How far back to count, up to 30d.")] = "24h",
    workspace: options.WorkspaceDir = None,
    as_json: options.Json = False,
) -> None:
    """Show who has each hand, its recent episodes and faults, its champion and its next run."""
    with command(workspace, as_json) as this:
        from vpflows.unattended.overview import overview
        from vpstorage.journal import MEMORY

        if (seconds := duration(since, "--since")) > MEMORY.total_seconds():
            raise InputError(f"--since: runs are remembered for {MEMORY.days}d. MLflow has the older ones.")
        schedules, serving = current_schedules(this)
        result: Result = overview(this.workspace, schedules, timedelta(seconds=seconds)) | {
            "serving": serving
        }
        hands = [part for name, facts in result["hands"].items() for part in (_hand(name, facts, since), "")]
        notes = [
            result["mlflow_error"],
            "'vp serve' is up." if serving else NOT_SERVING if schedules else None,
        ]
        this.show(
            result, *(hands or [f"Nothing has run in {this.workspace.root} yet."]), *filter(None, notes)
        )


def _hand(name: str, facts: Result, since: str) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in _rows(name, facts, since):
        grid.add_row(label, Text(text, style="red" if label == "  Fault" else ""))
    return grid


def _rows(name: str, facts: Result, since: str) -> Iterator[tuple[str, str]]:
    yield name, f"in use by {facts['in_use_by']}" if facts["in_use_by"] else "free"
    counts = (
        f"{facts['episodes']} episodes, {len(facts['runs'])} finished runs, {len(facts['faults'])} faults"
    )
    yield f"  Last {since}", counts + (f", {len(facts['skipped'])} skipped runs" if facts["skipped"] else "")
    for label, events in (
        ("Fault", facts["faults"]),
        ("Skipped", facts["skipped"][-1:]),
        ("Result", facts["runs"]),
    ):
        for event in [event for event in events if event["message"]][-SHOWN:]:
            yield (
                f"  {label}",
                f"{moment(datetime.fromisoformat(event['time']))}  {event['run']}: {event['message']}",
            )
    for event in facts["interrupted"]:
        yield "  Cut short", f"{event['run']} goes on, and takes the hand, if 'vp serve' is started soon"
    for champion in facts["champions"] or [{"model": "none", "since": None}]:
        yield "  Champion", champion["model"] + (f", since {champion['since']}" if champion["since"] else "")
    due = facts["next_run"]
    yield "  Next run", f"{moment(datetime.fromisoformat(due['time']))}  {due['schedule']}" if due else "none"
