"""The reduced end-to-end run on the bundled hand, and the commands that use what it made."""

import json
import signal
from pathlib import Path

import httpx
import pytest
from PIL import Image

from conftest import outside_hosts
from vpstorage.run import Run


@pytest.fixture(scope="module")
def job(demo, shared_prefect, tmp_path_factory):
    """A copy to change."""
    vp = demo[0].copied_to(tmp_path_factory.mktemp("job"), shared_prefect)
    (vp.folder / "notes").write_text("text")
    return vp, demo[1]


def named(vp, name):
    """The oldest run of that name."""
    return [run for run in vp.runs() if run.info.run_name == name][-1]


def test_the_world_model_learns_and_beats_both_baselines(demo):
    results = demo[1]["results"]
    assert list(results) == ["rssm", "regression-random", "servo"]
    assert results["rssm"] < 2.5
    assert results["rssm"] < results["servo"] < results["regression-random"] < 15


def test_nothing_contacts_an_outside_host(demo):
    assert not outside_hosts(demo[0].folder)


def test_mlflow_holds_the_experiment_with_its_trainings_and_evaluations(demo):
    vp, result = demo
    children = [run for run in vp.runs() if run.data.tags.get("mlflow.parentRunId") == result["run_id"]]
    assert sorted(run.data.tags["vp.kind"] for run in children) == ["evaluation"] * 3 + ["training"] * 2
    assert {run.info.status for run in children} == {"FINISHED"}
    client = vp.workspace.tracker.client

    def files(run_id):
        return {artifact.path for artifact in client.list_artifacts(run_id)}

    training, evaluation = named(vp, "train rssm, seed 0"), named(vp, "evaluate rssm, seed 0")
    assert files(training.info.run_id) == {"episodes.json", "models", "predictions.png"}
    assert files(evaluation.info.run_id) == {"errors.png", "scores.json", "timelapse.gif", "timelapse.png"}
    assert {"comparison.png", "timelapse-rssm.gif"} <= files(result["run_id"])
    assert training.data.params["train.updates"] == "1200"
    curve = client.get_metric_history(training.info.run_id, "val_loss")
    assert curve[-1].value < curve[0].value
    assert len(client.get_metric_history(evaluation.info.run_id, "fingertip_error_mm")) == 11
    assert evaluation.data.metrics["fingertip_error_mm"] == pytest.approx(result["results"]["rssm"])
    seen = Run(client, training.info.run_id).read_json("episodes.json")
    stored = {id: record.digest for id, record in vp.workspace.store("sim").records().items()}
    assert seen["training"] | seen["validation"] == stored
    with Image.open(result["timelapse"]) as timelapse:
        assert timelapse.n_frames == 11


def test_evaluating_again_repeats_the_result_and_other_goals_do_not(job):
    vp, result = job
    vp.workspace.tracker.client.set_registered_model_alias("sim-rssm", "champion", "1")
    again = vp.json("evaluate", "sim-rssm@champion", "--goals", 12)
    assert again["fingertip_error_mm"] == result["results"]["rssm"]
    assert again["fingertip_error_mm_low"] < again["fingertip_error_mm"] < again["fingertip_error_mm_high"]
    assert again["step_ms"] > 0
    vp.call("goals", "make", "mine", "--goals", 3, "--split", "validation")
    other = vp.json("evaluate", "sim-rssm/1", "--goal-set", "mine", "--set", "plan.samples=32")
    assert other["goals"] == 3
    sets = [vp.workspace.store(name, "goals") for name in vp.workspace.store_names("goals")]
    seeds = [
        record.origin.seed
        for store in [*sets, vp.workspace.store("sim")]
        for record in store.records().values()
    ]
    assert len(set(seeds)) == len(seeds) == 3 + 12 + 100


def test_pose_takes_the_posture_in_colour_pictures(job):
    vp, _ = job
    folder = Path(vp.json("goals", "show", "--out", "pictures")["folder"])
    with Image.open(folder / "goal-1-front.png") as front:
        front.resize((500, 500)).save(folder / "photo.jpg")
    goals = [f"front={folder}/photo.jpg", f"diagonal={folder}/goal-1-diagonal.png"]
    posed = vp.json("pose", "sim-rssm", "--goal", goals[0], "--goal", goals[1])
    (standard,) = (name for name in vp.workspace.store_names("goals") if name.startswith("sim-test"))
    wanted = vp.workspace.store(standard, "goals").read("test-0000000").readings["fingertips"][-1]
    assert abs(wanted - posed["fingertips"]).mean() < 0.003
    assert f"Timelapse: {vp.folder}" in vp.call("pose", "sim-servo", "--goal", *goals)[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate sim-rsm", "Did you mean 'sim-rssm'"),
        ("evaluate sim-rssm/9", "no version 9"),
        ("evaluate sim-rssm@best", "Unknown alias"),
        ("evaluate sim-rssm --hand sim-five", "trained for hand 'sim' and cannot drive 'sim-five'"),
        ("evaluate sim-rssm --goal-set none", "Unknown goal set"),
        ("pose sim-rssm --goal front=notes", "not a picture"),
        ("collect --hand sim-five --store sim --episodes 1", "another hand"),
    ],
)
def test_bad_input_is_refused_at_once(job, arguments, message):
    assert message in job[0].refusal(*arguments.split())


def test_stores_and_models_are_listed(job):
    vp, _ = job
    info = vp.json("store", "info", "sim")
    assert (info["episodes"], info["steps"]) == (100, 2500)
    assert vp.json("store", "list") == {"stores": {"sim": {"hand": "sim", "episodes": 100}}}
    assert set(vp.json("model", "list")["models"]) == {"sim-rssm", "sim-servo", "sim-regression-random"}


def test_the_ui_command_serves_the_runs(job):
    process = job[0].start("ui", "--port", 0, "--json")
    try:
        server = json.loads(process.stdout.readline())["mlflow_url"].partition("/#")[0]
        assert server.startswith("http://127.0.0.1:")
        run = httpx.get(f"{server}/api/2.0/mlflow/runs/get", params={"run_id": job[1]["run_id"]}).json()[
            "run"
        ]
        assert run["info"]["status"] == "FINISHED"
    finally:
        process.send_signal(signal.SIGINT)
        process.communicate()
