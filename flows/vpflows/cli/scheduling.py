"""`--cron` and `--every`, and `vp schedule`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

from vpcore.errors import InputError
from vpflows.cli import options
from vpflows.cli.bars import tell
from vpflows.cli.command import Command, Result, command
from vpflows.cli.tables import moment, table
from vpflows.durations import duration

if TYPE_CHECKING:
    from vpflows.requests.base import Request
    from vpflows.unattended.schedules import Schedules
    from vpflows.unattended.timetable import Schedule

app = Typer(help="Look after schedules. --cron or --every on a command makes one.", no_args_is_help=True)
ScheduleName = Annotated[str, Argument(help="As 'vp schedule list' shows it.")]
NOT_SERVING = "Nothing is serving, so no schedule will run until 'vp serve' is started."


@dataclass(frozen=True)
class When:
    """A command's options for running later."""

    cron: str | None
    every: str | None
    timezone: str | None
    name: str | None

    def __bool__(self) -> bool:
        later = self.cron is not None or self.every is not None
        if not later and (self.timezone or self.name):
            raise InputError("--timezone and --name are for schedules. Add --cron or --every.")
        return later


def add_schedule(this: Command, flow: str, request: "Request", when: When) -> None:
    from vpcore.hands.file import read_hand_file
    from vpcore.settings import check_name
    from vpflows.unattended.anchoring import anchored
    from vpflows.unattended.timetable import Timing

    every = None if when.every is None else duration(when.every, "--every")
    timing = Timing.parse(when.cron, every, when.timezone)
    try:
        name = when.name and check_name(when.name)
    except ValueError as error:
        raise InputError(f"--name: {error}.") from None
    hand = read_hand_file(str(request.driven_hand()))
    (request.check if hand.is_simulated else request.check_without_hand)(this.workspace)
    with _schedules(this) as schedules:
        _show(
            this,
            "Scheduled",
            schedules.add(flow, anchored(request, this.workspace), hand, timing, name),
            schedules,
        )


def current_schedules(this: Command) -> tuple[list["Schedule"], bool]:
    """The schedules, and whether anything is serving them."""
    from vpflows.servers.addresses import has_own_prefect, is_served
    from vpflows.unattended.timetable import read_copy

    if has_own_prefect():
        return read_copy(this.workspace), is_served(this.workspace)
    with _schedules(this) as schedules:
        found = schedules.all()
        return found, schedules.are_served(found)


@app.command("list")
def list_schedules(workspace: options.WorkspaceDir = None, as_json: options.Json = False) -> None:
    """List the schedules, each with its next run."""
    with command(workspace, as_json) as this:
        schedules, serving = current_schedules(this)
        rows = [
            (each.name, each.flow, each.hand, each.timing, "paused" if each.paused else moment(each.next_run))
            for each in schedules
        ]
        shown = [
            table(["Schedule", "Flow", "Hand", "When", "Next run"], rows),
            *([] if serving else [NOT_SERVING]),
        ]
        result = {"schedules": {each.name: _facts(each) for each in schedules}, "serving": serving}
        this.show(result, *(shown if rows else ["There are no schedules. --cron or --every makes one."]))


@app.command()
def pause(name: ScheduleName, workspace: options.WorkspaceDir = None, as_json: options.Json = False) -> None:
    """Start no more of a schedule's runs. One that has begun goes on."""
    with command(workspace, as_json) as this, _schedules(this) as schedules:
        this.show(_facts(schedules.pause(name)), f"Paused {name}.")


@app.command()
def resume(name: ScheduleName, workspace: options.WorkspaceDir = None, as_json: options.Json = False) -> None:
    """Go on with a paused schedule, from its next time."""
    with command(workspace, as_json) as this, _schedules(this) as schedules:
        _show(this, "Resumed", schedules.resume(name), schedules)


@app.command()
def remove(name: ScheduleName, workspace: options.WorkspaceDir = None, as_json: options.Json = False) -> None:
    """Remove a schedule. What its runs have made is kept."""
    with command(workspace, as_json) as this, _schedules(this) as schedules:
        this.show(_facts(schedules.remove(name)) | {"next_run": None}, f"Removed {name}.")


@contextmanager
def _schedules(this: Command) -> Iterator["Schedules"]:
    with this.prefect("prefect.client.orchestration"):
        from prefect import get_client

        from vpflows.unattended.schedules import Schedules

        with get_client(sync_client=True) as client:
            yield Schedules(client, this.workspace)


def _show(this: Command, verb: str, schedule: "Schedule", schedules: "Schedules") -> None:
    serving = schedules.are_served([schedule])
    state = "It is paused." if schedule.paused else f"Its next run is at {moment(schedule.next_run)}."
    this.show(_facts(schedule) | {"serving": serving}, f"{verb} {schedule.name}: {schedule.timing}. {state}")
    if not serving:
        tell(NOT_SERVING)


def _facts(schedule: "Schedule") -> Result:
    due = schedule.next_run
    facts = schedule.model_dump(include={"flow", "hand", "paused", "queue"})
    return {
        "schedule": schedule.name,
        **facts,
        "when": str(schedule.timing),
        "next_run": due and due.isoformat(),
    }
