"""What each hand is doing, for `vp status`."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

from vpcore.errors import VpError
from vpcore.hands.file import read_hand_file
from vpcore.hands.lock import owner
from vpflows.unattended.timetable import Schedule
from vpstorage.journal import MEMORY, Entry
from vpstorage.workspace import Workspace

Facts = dict[str, Any]


def overview(workspace: Workspace, schedules: list[Schedule], period: timedelta) -> Facts:
    """Episodes and faults are those of this workspace's runs within the last `period`."""
    now, entries = datetime.now(UTC), defaultdict[str, list[Entry]](list)
    for entry in workspace.journal.since(now - MEMORY):
        entries[entry.hand or "(no hand)"].append(entry)
    try:
        champions, problem = _champions(workspace), None
    except VpError as error:
        champions, problem = {}, str(error)
    stored = (workspace.store(name).hand.name for name in workspace.store_names())
    hands = {}
    for name in sorted({*entries, *champions, *stored, *(schedule.hand for schedule in schedules)}):
        recent = [entry for entry in entries[name] if entry.seen >= now - period]
        coming = [(due, each.name) for each in schedules if each.hand == name and (due := each.next_run)]
        hands[name] = {
            "in_use_by": _user(workspace, entries[name]),
            "episodes": sum(
                {job: count for entry in recent for job, count in entry.episodes.items()}.values()
            ),
            "runs": [_brief(entry) for entry in recent if entry.outcome == "finished"],
            "faults": [_brief(entry) for entry in recent if entry.outcome in ("failed", "killed")],
            "skipped": [_brief(entry) for entry in recent if entry.outcome == "skipped"],
            "interrupted": [
                _brief(entry) for entry in recent if entry.may_resume(workspace.config.late_minutes)
            ],
            "champions": champions.get(name, []),
            "next_run": {"time": min(coming)[0].isoformat(), "schedule": min(coming)[1]} if coming else None,
        }
    return {"hands": hands, "mlflow_error": problem}


def _brief(entry: Entry) -> Facts:
    return {"time": entry.seen.isoformat(), "run": entry.schedule or entry.flow, "message": entry.message}


def _user(workspace: Workspace, entries: list[Entry]) -> str | None:
    working = [entry for entry in entries if entry.outcome == "running" and not entry.waiting]
    if working:
        return ", ".join(f"process {entry.process} ({entry.title})" for entry in working)
    # A real hand may also be had from another workspace, or by a command that is no flow.
    for path in {entry.hand_file for entry in entries if entry.hand_file}:
        try:
            file = read_hand_file(workspace.root / path)
        except VpError:
            continue
        if not file.is_simulated and (who := owner(file)):
            return who
    return None


def _champions(workspace: Workspace) -> dict[str, list[Facts]]:
    """By hand."""
    from vpstorage.registry import CHAMPION

    champions = defaultdict(list)
    if not workspace.tracker.is_new:
        workspace.tracker.tidy()
    for name, newest in workspace.models.latest_versions().items():
        if champion := workspace.models.holders(name).get(CHAMPION):
            champions[newest.tags.get("hand", name)].append(champion)
    return champions
