"""`vp upkeep`, on copies of workspaces that hold a model."""

import json

import pytest

from conftest import write_sim, write_toy
from vpflows.requests.train import TrainRequest
from vpstorage.run import Run


@pytest.fixture(scope="module")
def trained(databases, shared_prefect, tmp_path_factory):
    """A toy hand with a model. Its file never changes; `world` says what has happened to it."""
    vp = databases.copied_to(tmp_path_factory.mktemp("trained"), shared_prefect)
    hand = write_toy(vp.folder, options={"world": "world"})
    small = ["--set", "updates=400", "--set", "train.held_out=0.25"]
    vp.call("run", "--hand", hand, "--method", "rssm", "--episodes", 40, "--goals", 3, *small)
    return vp, hand


@pytest.fixture
def toy_lab(trained, tmp_path):
    return trained[0].copied_to(tmp_path, trained[0].environment), [
        "upkeep",
        "toy-rssm",
        "--hand",
        trained[1],
        "--goals",
        12,
    ]


def happen(vp, **world):
    (vp.folder / "world").write_text(json.dumps(world))


def champion(vp, name="toy-rssm"):
    return vp.workspace.models.holders(name)["champion"]


def test_drift_brings_a_new_champion_and_the_alias_can_go_back(toy_lab):
    vp, upkeep = toy_lab
    happen(vp, shift=0.15)
    result = vp.json(*upkeep)
    assert (result["drifted"], result["promoted"], result["champion"]) == (True, True, "toy-rssm/2")
    assert result["new_error"] < result["old_error"] / 2
    assert champion(vp)["model"] == "toy-rssm/2"
    assert "the hand has drifted" in champion(vp)["why"]
    models, store = vp.workspace.models, vp.workspace.store("toy")
    seen = models.training_of(models.find("toy-rssm/2")).read_json("episodes.json")
    assert {*seen["training"], *seen["validation"]} == set(store.ids()[60:])
    assert list(store.learnable()) == store.ids()[40:]
    (stale,) = (name for name in vp.workspace.store_names("goals") if "-test-" in name)
    assert "drifted" in vp.refusal("evaluate", "toy-rssm", *upkeep[2:4], "--goal-set", stale)

    assert vp.json(*upkeep)["verdict"] == "unchanged"
    assert vp.json("model", "alias", "toy-rssm", "--back")["aliases"]["champion"]["model"] == "toy-rssm/1"
    assert "No other version" in vp.refusal("model", "alias", "toy-rssm", "--back")
    assert "toy-rssm/2" in vp.call("model", "alias", "toy-rssm/2", "champion")[0]


def test_a_worse_challenger_is_not_promoted(toy_lab):
    vp, upkeep = toy_lab
    result = vp.json(*upkeep, "--force", "--set", "updates=3")
    assert (result["drifted"], result["retrained"], result["promoted"]) == (False, True, False)
    assert result["new_error"] > result["old_error"]
    assert champion(vp)["model"] == vp.workspace.models.load("toy-rssm")[0] == "toy-rssm/1"
    assert len(vp.workspace.store("toy").learnable()) == 40 + 20 + 40


def test_a_broken_rig_stops_everything_until_it_is_mended(toy_lab, webhook):
    vp, upkeep = toy_lab
    vp.configure(webhook=webhook[0])
    collect, store = ["collect", *upkeep[2:4], "--episodes", 3], vp.workspace.store("toy")
    assert vp.json(*upkeep, "--episodes", 5)["verdict"] == "unchanged"
    good = set(store.ids())
    happen(vp, dead=[2])
    vp.call(*collect)

    _, err = vp.call(*upkeep, code=1)
    assert "finger 'green' is dead" in err
    assert "3 episodes are set aside" in err
    assert set(store.learnable()) == good
    failed = vp.runs()[0]
    assert (failed.info.status, "is dead" in failed.data.tags["vp.error"]) == ("FAILED", True)
    assert Run(vp.workspace.tracker.client, failed.info.run_id).download("rig-check.png", vp.folder).exists()
    (post,) = webhook[1]
    assert "upkeep on toy failed" in post["text"]
    assert failed.info.run_id in post["mlflow_url"]
    assert failed.data.tags["vp.prefect_run"] in post["prefect_url"]
    status = vp.json("status")["hands"]["toy"]
    assert "is dead" in status["faults"][0]["message"]
    assert status["champions"][0]["model"] == "toy-rssm/1"

    assert "is dead" in vp.call(*collect, code=1)[1]
    assert len(store.ids()) == len(good) + 3
    happen(vp)
    vp.call(*collect)
    assert len(store.learnable()) == len(good) + 3
    (batch,) = vp.json("store", "info", "toy")["set_aside"]
    assert vp.json("store", "restore", "toy", batch) == {"episodes": 3}
    assert list(store.learnable()) == store.ids()


def test_one_hands_upkeep_cannot_move_anothers_champion(toy_lab):
    vp, _ = toy_lab
    assert "belongs to hand 'toy'" in vp.refusal(
        "upkeep", "toy-rssm", "--hand", write_toy(vp.folder, unit="b")
    )


def test_the_simulated_hand_is_retrained_when_worn_and_stopped_when_snapped(demo, shared_prefect, tmp_path):
    vp = demo[0].copied_to(tmp_path, shared_prefect)
    upkeep = ["upkeep", "sim-rssm", "--hand", tmp_path / "sim.yaml", "--goals", 12]
    write_sim(tmp_path, wear={"snapped": ["index.flexor"]})
    assert "motor index.flexor no longer moves" in vp.call(*upkeep, code=1)[1]
    assert len(vp.workspace.store("sim").learnable()) == 100

    write_sim(tmp_path, wear={"stretch": 3, "turned": {"front": 10}})
    result = vp.json(*upkeep, "--retrain-episodes", 60, "--set", "updates=600")
    assert result["drift"] > 1.5
    assert result["promoted"]
    assert champion(vp, "sim-rssm")["model"] == result["champion"] == "sim-rssm/2"
    assert result["take_up"] == pytest.approx(dict.fromkeys(["thumb", "index", "middle"], 3), abs=0.2)
    assert len(TrainRequest(method="rssm", store="sim").open(vp.workspace)[1]) == 60

    write_sim(tmp_path, wear={"turned": {"front": 10}})
    assert "would pull too hard" in vp.call(*upkeep, code=1)[1]
