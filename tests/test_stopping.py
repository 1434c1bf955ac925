"""However a command ends, finished work is kept and no process is left."""

import os
import signal

import psutil
import pytest

from conftest import alive, wait_for, write_toy


def stop(process, number):
    """Ctrl-C reaches the whole group, as in a terminal; other signals reach only the command."""
    children = psutil.Process(process.pid).children(recursive=True)
    assert children
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    _, err = process.communicate(timeout=60)
    wait_for(lambda: not alive(children), seconds=10)
    return err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_collection_keeps_its_episodes(warm, number):
    vp = warm
    process = vp.start(
        "collect", "--hand", write_toy(vp.folder, options={"seconds": 0.01}), "--for", "1h", "--workers", 2
    )
    wait_for(lambda: vp.workspace.store_names() and len(vp.workspace.store("toy").ids()) > 3)
    store = vp.workspace.store("toy")
    finished = store.ids()
    err = stop(process, number)
    assert set(finished) <= set(store.ids())
    assert all(store.read(id).steps == 25 for id in store.ids())
    if number != signal.SIGKILL:
        assert process.returncode == (130 if number == signal.SIGINT else 143)
        assert "Traceback" not in err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_experiment_is_marked_killed_and_resumes(warm, toy, number):
    vp = warm
    arguments = [
        "run",
        "--hand",
        toy,
        "--episodes",
        6,
        "--goals",
        2,
        "--method",
        "servo",
        "--set",
        "updates=2500",
    ]
    process = vp.start(*arguments)
    wait_for(lambda: list(vp.workspace.root.glob("checkpoints/*/*.ckpt")))
    err = stop(process, number)
    assert process.returncode == 128 + number
    assert "Traceback" not in err
    killed = {run.info.run_id: run.info.status for run in vp.runs()}
    assert list(killed.values()) == ["KILLED", "KILLED"]

    assert vp.json(*arguments)["run_id"] in killed
    assert [run.info.status for run in vp.runs()] == ["FINISHED"] * 3
    assert len(vp.workspace.store("toy").ids()) == 6
    assert vp.json(*arguments[:-1], "updates=1")["run_id"] not in killed
