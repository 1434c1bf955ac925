"""Training in several processes."""

import json
import shutil

import pytest

from conftest import ROOT, alive, family, wait_for


def test_two_ddp_processes_draw_different_windows_and_log_once(quick, toy_store):
    shutil.copy(ROOT / "tests/toy/witness.py", quick.folder)
    train = ["train", "witness", "--plugin", "witness", "--store", toy_store.path, "--set", "updates=260"]
    result = quick.json(*train, "--devices", 2, "--strategy", "ddp")
    first, second = (
        [json.loads(line) for line in (quick.folder / f"rank-{rank}").read_text().splitlines()]
        for rank in (0, 1)
    )
    assert len(first) == len(second) == 260
    for ours, theirs in zip(first, second, strict=True):
        assert len(ours["windows"]) == len(theirs["windows"]) == 64
        assert ours["windows"] != theirs["windows"]
        assert ours["weights"] == pytest.approx(theirs["weights"])
    assert set(first[0]["listening"] + second[0]["listening"]) == {"127.0.0.1"}

    (run,) = quick.runs()
    curve = quick.workspace.tracker.client.get_metric_history(run.info.run_id, "val_loss")
    assert [point.step for point in curve] == [249, 259]
    assert result["model"] == "toy-witness/1"
    weights = quick.workspace.models.load("toy-witness")[1].weights
    total = sum(float(weight.sum()) for name, weight in weights.items() if name.startswith("network."))
    assert total == pytest.approx(first[-1]["weights"], abs=0.5)
    assert total != pytest.approx(first[0]["weights"], abs=0.5)


def test_a_stopped_training_leaves_no_process(quick, toy_store):
    process = quick.start(
        "train", "servo", "--store", toy_store.path, "--devices", 2, "--set", "updates=100000"
    )
    wait_for(lambda: list(quick.workspace.root.glob("checkpoints/*/*.ckpt")))
    members = family(process)
    process.terminate()
    assert "Traceback" not in process.communicate(timeout=60)[1]
    wait_for(lambda: not alive(members), seconds=10)
    assert quick.runs()[0].info.status == "KILLED"
