"""When schedules fire, and what they remember."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from prefect.client.schemas.objects import FlowRun

from conftest import write_toy
from vpcore.errors import InputError
from vpflows.requests.evaluate import EvaluateRequest
from vpflows.requests.experiment import RunRequest
from vpflows.unattended.anchoring import anchored
from vpflows.unattended.timetable import Timing
from vpflows.unattended.turns import Skip, check_due
from vpstorage.workspace import Workspace


@pytest.mark.parametrize(("month", "hour"), [(1, 2), (7, 1)])
def test_a_cron_follows_its_zones_clock(month, hour):
    due = Timing.parse(" 0  3 * * * ", None, "Europe/Berlin").next_run(datetime(2027, month, 5, tzinfo=UTC))
    assert due == datetime(2027, month, 5, hour, tzinfo=UTC)


@pytest.mark.parametrize(
    ("cron", "every", "zone", "message"),
    [
        ("0 2 * *", None, "UTC", "names no time"),
        ("0 25 * * *", None, "UTC", "names no time"),
        ("0 0 30 2 *", None, "UTC", "names no time"),
        ("0 2 * * *", None, "Europe/Berln", "Did you mean 'Europe/Berlin'"),
        ("0 2 * * *", 60, None, "not both"),
        (None, 0, None, "between 1s"),
        (None, 60, "UTC", "goes with --cron"),
    ],
)
def test_a_wrong_time_is_refused(cron, every, zone, message):
    with pytest.raises(InputError, match=message):
        Timing.parse(cron, every, zone)


def test_a_plain_workers_run_skips_itself_when_it_is_long_overdue(tmp_path):
    due = datetime.now(UTC) - timedelta(hours=2)
    run = FlowRun(flow_id=uuid4(), expected_start_time=due, auto_scheduled=True, run_count=1)
    with pytest.raises(Skip, match="It was due at"):
        check_due(run, Workspace(tmp_path))
    for exempt in ({"auto_scheduled": False}, {"run_count": 2}):  # started by someone, or a retry
        check_due(run.model_copy(update=exempt), Workspace(tmp_path))


def test_a_scheduled_request_does_not_depend_on_the_folder_it_was_made_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    workspace = Workspace("home")
    write_toy(tmp_path)
    request = RunRequest.build(None, {"hand": "toy.yaml", "store": "./mine"}, {"plugins": ["extra"]})
    assert anchored(request, workspace) == {
        "experiment": {"hand": str(tmp_path / "toy.yaml"), "store": str(tmp_path / "mine")},
        "source": "vp run",
        "plugins": [str(tmp_path / "extra")],
    }
    write_toy(workspace.folder())
    request = EvaluateRequest(model="toy-rssm@champion", hand="home/toy.yaml", goal_set="mine")
    assert anchored(request, workspace) == {
        "model": "toy-rssm@champion",
        "hand": "./toy.yaml",
        "goal_set": "mine",
    }
