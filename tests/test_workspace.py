"""The embedded workspace, in real life."""

import errno
import json
import os
import shutil
import signal
import socket
from contextlib import ExitStack

import pytest

from conftest import Vp, cut_power, fill, wait_for, write_toy
from vpcore.errors import InputError
from vpflows.servers.addresses import listen
from vpflows.servers.mlflow_ui import mlflow_ui
from vpstorage import files
from vpstorage.run import Run
from vpstorage.workspace import Workspace


def test_commands_started_at_once_on_a_new_workspace_all_work(vp, toy):
    ends = (["--episodes", 2], ["--episodes", 2], ["--for", "1s"])
    processes = [vp.start("collect", "--hand", toy, *end, "--json") for end in ends]
    processes.append(vp.start("status", "--json"))
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0] * 4, outputs
    added = sum(json.loads(out)["episodes"] for out, _ in outputs[:3])
    assert len({record.digest for record in vp.workspace.store("toy").records().values()}) == added > 4
    assert {run.info.run_id for run in vp.runs()} == {json.loads(out)["run_id"] for out, _ in outputs[:3]}


def test_a_copy_stands_alone_and_a_move_loses_nothing(demo, tmp_path):
    original, result = demo
    files_before = sorted(original.workspace.tracker.artifacts.rglob("*"))
    copy = original.copied_to(tmp_path / "copy")
    with copy.workspace.tracker.run("new", {}) as run:
        run.log_json("note.json", {})
    assert sorted(original.workspace.tracker.artifacts.rglob("*")) == files_before

    moved = Workspace(shutil.move(copy.workspace.root, tmp_path / "50% of 'it' #2?"))
    assert moved.models.load("sim-rssm")[0] == "sim-rssm/1"
    assert moved.tracker.artifacts.as_uri() in moved.models.find("sim-rssm").source
    assert Run(moved.tracker.client, run.id).read_json("note.json") == {}
    assert list(Run(moved.tracker.client, result["run_id"]).read_json("results.json")) == list(
        result["results"]
    )
    assert not copy.workspace.root.exists()


def test_runs_left_by_kill_9_are_closed_and_live_ones_are_not(warm):
    hand = write_toy(warm.folder, options={"seconds": 0.01})
    processes = [
        warm.start("collect", "--hand", hand, "--for", "1h", "--workers", 1),
        warm.start("run", "--hand", hand, "--store", "other", "--method", "servo"),
    ]
    wait_for(lambda: len(warm.runs()) == 2)
    assert "collect on toy" in warm.json("status")["hands"]["toy"]["in_use_by"]
    assert [run.info.status for run in warm.runs()] == ["RUNNING"] * 2
    for process in processes:
        cut_power(process)
    status = warm.json("status")["hands"]["toy"]
    assert (status["in_use_by"], len(status["faults"])) == (None, 2)
    assert [run.info.status for run in warm.runs()] == ["KILLED"] * 2


def test_collection_goes_on_while_the_tracking_server_hangs(warm, databases, tmp_path_factory):
    elsewhere = databases.copied_to(tmp_path_factory.mktemp("server")).workspace
    with ExitStack() as stack:
        listener = stack.enter_context(listen())
        server = stack.enter_context(mlflow_ui(elsewhere, listener))
        server.wait_until_ready()
        vp = Vp(warm.folder, {"MLFLOW_TRACKING_URI": "http://{}:{}".format(*listener.getsockname())})
        hand = write_toy(vp.folder, simulated=False, options={"seconds": 0.01})
        process = vp.start("collect", "--hand", hand, "--episodes", 20, "--json")
        wait_for(vp.runs)
        os.kill(server.process.pid, signal.SIGSTOP)
        stack.callback(os.kill, server.process.pid, signal.SIGCONT)
        assert len(vp.workspace.store("toy").ids()) < 20
        out, err = process.communicate()
        assert (process.returncode, json.loads(out)["episodes"], json.loads(out)["run_id"]) == (0, 20, None)
        assert "MLflow did not answer" in err

        os.kill(server.process.pid, signal.SIGCONT)
        vp.call("status")
        (run,) = vp.runs()
        assert (run.info.status, run.data.metrics["episodes"]) == ("FINISHED", 20)


def test_a_tracking_server_that_is_down_is_named(vp):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        uri = "http://{}:{}".format(*unused.getsockname())
        err = vp.call("model", "list", code=1, MLFLOW_TRACKING_URI=uri, MLFLOW_HTTP_REQUEST_MAX_RETRIES="0")[
            1
        ]
    assert "check MLFLOW_TRACKING_URI" in err


def test_a_nearly_full_disk_stops_collection_cleanly(warm):
    hand = write_toy(warm.folder, simulated=False, options={"diary": str(warm.folder / "diary")})
    warm.configure(keep_free_gb=1e9)
    assert "nearly full" in warm.call("collect", "--hand", hand, "--episodes", 5, code=1)[1]
    assert os.listdir(warm.workspace.store("toy").path / "episodes") == ["zarr.json"]  # noqa: PTH208
    assert (warm.folder / "diary").read_text().endswith("close\n")
    assert warm.runs()[0].info.status == "FAILED"


def test_a_write_that_fails_leaves_nothing_behind(tmp_path, toy, monkeypatch):
    store = fill(tmp_path / "store", toy, 1)

    def full(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(files, "write_synced", full)
    with pytest.raises(OSError, match="No space"):
        store.add("next", store.read(store.ids()[0]))
    assert not (store.path / "episodes" / "next").exists()


@pytest.mark.parametrize(
    ("text", "message"), [("web_hook: x", "Did you mean 'webhook'"), ("webhook: example.org/x", "http://")]
)
def test_wrong_settings_are_refused(tmp_path, text, message):
    (tmp_path / "settings.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        _ = Workspace(tmp_path).config
