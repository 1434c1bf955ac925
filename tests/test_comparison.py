"""Practice, grids, plugins and reports through the command line."""

import csv
import shutil
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from conftest import ROOT, cut_power, wait_for, write_toy
from vpstorage.results import Results
from vpstorage.run import Run

PLUGIN = ("--plugin", "own_model/residual_model.py")
SMALL = ("--hand", "toy.yaml", "--episodes", 20, "--goals", 4, "--set", "updates=200", "--set", "steps=3")


def by_kind(vp, kind):
    return [run for run in vp.runs() if run.data.tags["vp.kind"] == kind]


@pytest.fixture(scope="module")
def study(databases, shared_prefect, tmp_path_factory):
    """The worked example, on the toy hand."""
    vp = databases.copied_to(tmp_path_factory.mktemp("study"), shared_prefect)
    shutil.copytree(ROOT / "examples/own_model", vp.folder / "own_model")
    write_toy(vp.folder)
    return vp, vp.json("run", "own_model/experiment.yaml", *SMALL, *PLUGIN)


def test_the_examples_world_model_learns_and_its_costs_are_ranked_on_validation_goals(study):
    vp, result = study
    assert result["results"]["residual"] < result["results"]["hold-middle"] / 3
    best, worse = result["grids"]["residual"]
    assert best["fingertip_error_mm"] < worse["fingertip_error_mm"]
    assert (
        vp.workspace.models.load("toy-residual")[1].card.settings["plan"]["cost"] == best["set"]["plan.cost"]
    )
    goal_sets = Counter(run.data.params["goal_set"].split("-")[1] for run in by_kind(vp, "evaluation"))
    assert (goal_sets, len(by_kind(vp, "training"))) == ({"validation": 4, "test": 3}, 2)
    for training in by_kind(vp, "training"):
        ahead = vp.workspace.tracker.client.get_metric_history(training.info.run_id, "prediction_error_ahead")
        assert sorted(point.step for point in ahead) == list(range(1, 11))
        assert max(point.value for point in ahead) < 1


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Debian's chromium; .ci/run installs it")
def test_the_report_is_one_page_that_needs_nothing_else(study):
    vp, result = study
    report = vp.json("report", result["run_id"][:8], "--against", "rssm", "--out", "paper")
    folder, client = Path(report["folder"]), vp.workspace.tracker.client
    assert {file.name for file in folder.iterdir()} == {
        file.path for file in client.list_artifacts(report["run_id"])
    }
    with (folder / "summary.csv").open() as file:
        assert {row["label"]: float(row["fingertip_error_mm"]) for row in csv.DictReader(file)} == result[
            "results"
        ]
    assert f"residual & {result['results']['residual']:.2f} (" in (folder / "table.tex").read_text()
    alone = shutil.copy(report["report"], vp.folder)
    with sync_playwright() as playwright:
        page, asked = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"file://{alone}")
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * (5 + 3)
        assert all(
            text in page.inner_text("body") for text in ("Minus rssm", "plan.cost=manhattan", "Time spent")
        )
        with page.expect_download() as download:
            page.get_by_role("link", name="steps-1.pdf").click()
        assert Path(download.value.path()).read_bytes() == (folder / "steps-1.pdf").read_bytes()
        assert [url for url in asked if not url.startswith("data:")] == [f"file://{alone}"]


def test_finished_cells_are_reused_until_their_code_changes(study):
    vp, first = study
    before = {run.info.run_id for run in vp.runs()}
    with (vp.folder / PLUGIN[1]).open("a") as plugin:
        plugin.write("# edited\n")
    again = vp.json("run", "own_model/experiment.yaml", *SMALL, *PLUGIN)
    new = [run.info.run_name for run in vp.runs() if run.info.run_id not in before | {again["run_id"]}]
    assert again["results"] == first["results"]
    assert {"train residual, seed 0", "evaluate rssm (plan.cost=manhattan), seed 0"} <= set(new)
    assert not [
        name
        for name in new
        if name.startswith(("train rssm", "evaluate hold", "evaluate rssm (plan.cost=image"))
    ]
    results = Results(vp.workspace)
    old, edited = (
        {entry.cell.label: entry.cell.recipe for entry in results.entries(results.find(run["run_id"]))}
        for run in (first, again)
    )
    assert old["residual"] != edited["residual"]  # so a report does not pool their seeds
    assert old["hold-middle"] == edited["hold-middle"]


def test_practice_on_a_real_hand_takes_turns_and_survives_a_power_cut(quick):
    vp = quick
    write_toy(vp.folder, simulated=False, options={"seconds": 0.01})
    (vp.folder / "e.yaml").write_text(
        "{hand: toy.yaml, episodes: 4, goals: 3, practice_goals: 6, steps: 4, rounds: 2, updates: 20,"
        " methods: [rssm, servo, regression-random]}"
    )
    process = vp.start("run", "e.yaml")
    wait_for(lambda: vp.workspace.store_names() and len(vp.workspace.store("toy").ids()) > 4 + 12 + 1)
    cut_power(process)
    store, finished = (
        vp.workspace.store("toy"),
        {r.info.run_id for r in vp.runs() if r.info.status == "FINISHED"},
    )
    kept = store.select(store.ids()).digests()
    result = vp.json("run", "e.yaml")

    assert len(finished) >= 2 + 2 + 2
    assert Counter((run.data.tags["vp.kind"], run.info.status) for run in vp.runs()) == {
        (kind, "FINISHED"): count
        for kind, count in {"experiment": 1, "training": 6, "practice": 4, "evaluation": 5}.items()
    }
    assert store.select(store.ids()).digests().items() >= kept.items()
    origins = {id: record.origin for id, record in store.records().items()}
    assert Counter(origin.controller for origin in origins.values()) == {"random": 4, "rssm": 12, "servo": 12}
    assert len({origin.seed for origin in origins.values() if origin.controller == "rssm"}) == 12
    assert set(result["practised"]) == {"rssm", "servo"}

    held_out = set()
    for name, own in {"rssm": {"rssm": 12}, "servo": {"servo": 12}, "regression-random": {}}.items():
        version = vp.workspace.models.find(f"toy-{name}")
        seen = Run(vp.workspace.tracker.client, version.run_id).read_json("episodes.json")
        assert (
            Counter(origins[id].controller for id in seen["training"] | seen["validation"])
            == {"random": 4} | own
        )
        assert int(version.version) == 1
        held_out |= set(seen["validation"])
    assert len(held_out) == 1

    (attempts,) = (vp.workspace.store(name, "attempts") for name in vp.workspace.store_names("attempts"))
    tried = sorted((attempts.read(id) for id in attempts.ids()), key=lambda episode: episode.times[0])[:9]
    assert [episode.origin.goal[-1] for episode in tried] == list("000111222")
    assert len({episode.origin.controller for episode in tried[::3]}) == 3


def test_motor_space_has_its_own_episodes_joint_goals_the_oracle_and_a_diverged_point_is_left_out(quick):
    vp = quick
    (vp.folder / "e.yaml").write_text(
        "{episodes: 2, goals: 1, joint_goals: 1, steps: 1, updates: 2,"
        " methods: [{method: servo, set: {train.learning_rate: [1.0e+30, 0.001]}},"
        " {method: servo, label: motors, set: {synergies: false}}]}"
    )
    result = vp.json("run", "e.yaml")
    assert result["diverged"] == ["servo (train.learning_rate=1e+30)"]
    assert [point["set"] for point in result["grids"]["servo"]] == [{"train.learning_rate": 0.001}]
    assert list(result["joints"]) == ["servo", "motors", "oracle"]
    store, models = vp.workspace.store("sim"), vp.workspace.models
    for name, motor_space, size in (("sim-servo", False, 9), ("sim-motors", True, 15)):
        seen = models.training_of(models.find(name)).read_json("episodes.json")
        ids = [*seen["training"], *seen["validation"]]
        assert [store.record(id).origin.motor_space for id in ids] == [motor_space] * 2
        assert models.load(name)[1].synergies.size == size
    for id in store.ids():
        lost = models.load("sim-servo")[1].synergies.lost(store.read(id).targets)
        assert (lost > 0.1) == store.record(id).origin.motor_space
