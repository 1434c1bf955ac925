"""The command line, on a hand that it has never seen."""

import shutil

import pytest

from conftest import ROOT, fill, write_toy
from vpcore.errors import InputError
from vpflows.durations import duration


def test_an_experiment_file_runs_on_someone_elses_hand(quick):
    vp = quick
    (vp.folder / "lab").mkdir()
    write_toy(vp.folder / "lab")
    (vp.folder / "lab/study.yaml").write_text(
        "hand: toy.yaml\nepisodes: 40\ngoals: 6\nupdates: 400\nseeds: [0, 1]\n"
        "methods: [rssm, {method: rssm, label: idle, set: {plan.iterations: 0, plan.refinements: 0}}]"
    )
    result = vp.json("run", "lab/study.yaml")
    assert result["results"]["rssm"] < min(1.0, result["results"]["idle"] / 2)
    by_name = {run.info.run_name: run.data.metrics for run in vp.runs()}
    assert sum(name.startswith("train rssm + idle") for name in by_name) == 2
    seeds = [by_name[f"evaluate rssm, seed {seed}"]["fingertip_error_mm"] for seed in (0, 1)]
    assert seeds[0] != seeds[1]
    assert result["results"]["rssm"] == pytest.approx(sum(seeds) / 2)


def test_a_real_hand_with_no_ground_truth_is_scored_by_its_pictures(quick):
    vp = quick
    diary = vp.folder / "diary"
    hand = write_toy(
        vp.folder, simulated=False, options={"truth": False, "end_after": 4, "diary": str(diary)}
    )
    assert vp.json("collect", "--hand", hand, "--episodes", 30, "--workers", 2)["episodes"] == 30
    assert vp.json("train", "rssm", "--store", "toy", "--set", "updates=300")["model"] == "toy-rssm/1"
    result = vp.json("evaluate", "toy-rssm", "--hand", hand, "--goals", 4)
    assert result["fingertip_error_mm"] is None
    assert result["image_error_percent"] < 90  # it starts at 100
    out, _ = vp.call(
        "run", "--hand", hand, "--episodes", 32, "--goals", 4, "--method", "servo", "--set", "updates=50"
    )
    assert all(text in out for text in ("servo", "Image", "Timelapse: /", "vp ui"))
    assert len(vp.workspace.store("toy").ids()) == 32
    events = diary.read_text().split()
    assert events == ["open", "close"] * (len(events) // 2)


def test_a_plugin_adds_a_method(quick, toy):
    vp = quick
    shutil.copy(ROOT / "tests/toy/middle.py", vp.folder)
    result = vp.json("evaluate", "middle", "--plugin", "middle", "--hand", toy, "--goals", 5)
    assert 5 < result["fingertip_error_mm"] < 25


def test_synergies_are_shown_for_each_finger(vp):
    shares = vp.json("hand", "synergies", "sim")["fingers"]["thumb"]["explained_variance"]
    assert shares == sorted(shares, reverse=True)
    assert (len(shares), sum(shares)) == (5, pytest.approx(1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --hand simm", "Did you mean 'sim'"),
        ("run --method rsm", "Did you mean 'rssm'"),
        ("run --set model.hiden=3", "Did you mean 'model.hidden'"),
        ("run --hand toy.yaml --method oracle", "cannot search"),
        ("run --hand toy.yaml --set joint_goals=2", "draw_posture"),
        ("train rssm --store ./empty --set rounds=1", "practice needs the hand"),
        ("run --device tpu", "no 'tpu'"),
        ("run missing.yaml", "missing.yaml: cannot be read"),
        ("collect", "either --episodes N or --for"),
        ("collect --episodes 0", "greater than 0"),
        ("train rssm --store nowhere", "Unknown store"),
        ("train rssm --store ./empty", "0 episodes"),
        ("evaluate sim-rssm", "Unknown model"),
    ],
)
def test_bad_input_is_refused_before_anything_is_made(vp, toy, arguments, message):
    fill(vp.folder / "empty", toy, 0)
    assert message in vp.refusal(*arguments.split())
    assert not vp.workspace.root.exists()


def test_durations():
    assert [duration(text) for text in ("45s", "1h 30M", "0.5d")] == [45, 5400, 43200]
    with pytest.raises(InputError, match="no duration"):
        duration("8")


def test_goals_are_shown_for_the_hand_as_its_file_is_now(quick):
    vp = quick
    vp.call("goals", "make", "--hand", write_toy(vp.folder), "--goals", 2)
    edited = write_toy(vp.folder, options={"truth": False})
    assert "'vp goals make' makes one" in vp.refusal("goals", "show", "--hand", edited)
    assert vp.json("goals", "show", "--hand", write_toy(vp.folder))["goals"] == 2
