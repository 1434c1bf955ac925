import numpy as np
import pytest
import torch
from PIL import Image

from conftest import ROOT, fill
from vpcore.control.oracle import check_searchable
from vpcore.data.arrays import frame
from vpcore.errors import InputError
from vpcore.evaluation.goal_files import read_goal, write_goals
from vpcore.evaluation.image_error import image_error
from vpcore.evaluation.scores import FINGERTIP, Scores, errors, interval
from vpcore.evaluation.trials import Course, try_goals
from vpcore.hands.opening import open_hand
from vpcore.methods import find_method

COVERAGE = {"front": (0.1, 0.2), "diagonal": (0.05, 0.2)}


@pytest.fixture(scope="module")
def goals(tmp_path_factory):
    store = fill(tmp_path_factory.mktemp("goals") / "set", "sim", 3, steps=4)
    return store.select(store.ids())


def test_errors_are_mean_distances_from_the_goals_last_state(goals):
    found = errors(goals[0], goals[1])
    tips, joints = (
        goals[0].readings[name][2] - goals[1].readings[name][-1] for name in ("fingertips", "joints")
    )
    assert found[FINGERTIP][2] == pytest.approx(1000 * np.mean([np.sqrt(tip @ tip) for tip in tips]))
    assert found["joint_error"][2] == pytest.approx(np.abs(joints).mean())
    assert all(curve[-1] == 0 for curve in errors(goals[0], goals[0]).values())


def test_the_image_error_ignores_light_and_noise_but_not_posture(goals):
    rest_again = image_error(goals[0].images, frame(goals[1].images, 0))
    assert rest_again[0] < 3
    assert rest_again[1:].min() > 20


def test_the_interval_matches_the_normal_one():
    values = np.random.default_rng(1).normal(5, 2, 400)
    mean, low, high = interval(values[None])
    assert (mean - low, high - mean) == pytest.approx((1.96 * values.std() / 20,) * 2, rel=0.1)


def test_the_summary_averages_seeds_and_leaves_unknowns_null():
    seeds = [
        Scores({FINGERTIP: np.array([[[9, a], [9, b]]])}, np.ones((1, 2))) for a, b in ((1, 3), (2, 2.0))
    ]
    summary = Scores.join(seeds, seeds=True).summary()
    assert (summary[FINGERTIP], summary["within_2mm"], summary["joint_error"]) == (2, 0.75, None)


def oracle_errors(name, goals):
    method = find_method("oracle")
    with open_hand(name) as hand:
        check_searchable(hand)
        policy = method.policy(method.model(hand.spec), torch.device("cpu"))
        return [trial.scores.summary()[FINGERTIP] for trial in try_goals(hand, policy, goals, Course(10, 0))]


def test_the_oracle_reaches_goals(goals):
    assert np.mean(oracle_errors("sim", goals)) < 0.3


def test_the_mujoco_example_can_be_collected_from_and_searched(tmp_path):
    pytest.importorskip("myo_sim", reason="needs the extra 'myo'")
    hand = ROOT / "examples/myo_finger/hand.yaml"
    store = fill(tmp_path / "myo", hand, 2, steps=4)
    assert (store.read(store.ids()[0]).images["front"] > 0).mean() > 0.01
    assert np.mean(oracle_errors(hand, store.select(store.ids()))) < 2


def test_the_oracle_is_refused_where_it_cannot_restore(toy):
    with open_hand(toy) as hand, pytest.raises(InputError, match="snapshot"):
        check_searchable(hand)


def test_goal_pictures_come_back_as_they_were_written(goals, tmp_path):
    write_goals(goals, tmp_path)
    files = {key: tmp_path / f"goal-2-{key}.png" for key in goals.hand.image_keys}
    for key, image in read_goal(files, goals.hand, COVERAGE).items():
        np.testing.assert_allclose(image, goals[1].images[key][-1], atol=1e-6)


def test_a_larger_picture_with_a_transparent_background_reads_the_same(goals, tmp_path):
    colour = goals[0].images["front"][-1]
    hand = colour.any(-1, keepdims=True)
    cut_out = np.concatenate([np.where(hand, colour, 255), 255 * hand], -1).astype(np.uint8)
    Image.fromarray(cut_out.repeat(3, 0).repeat(3, 1)).save(tmp_path / "goal.png")
    np.testing.assert_array_equal(
        read_goal({"front": tmp_path / "goal.png"}, goals.hand, COVERAGE)["front"], colour
    )


def test_a_raw_picture_is_masked_by_its_depth_or_refused(goals, tmp_path):
    with open_hand("sim") as hand:
        raw, masked = hand.env.unwrapped.reset(seed=0)[0], hand.env.reset(seed=0)[0]
    files = {"front": tmp_path / "colour.png", "front_depth": tmp_path / "depth.png"}
    Image.fromarray(raw["front"]).save(files["front"])
    Image.fromarray(np.rint(raw["front_depth"] * 1000).astype(np.uint16)).save(files["front_depth"])
    np.testing.assert_array_equal(read_goal(files, goals.hand, COVERAGE)["front"], masked["front"])
    with pytest.raises(InputError, match="not masked"):
        read_goal({"front": files["front"]}, goals.hand, COVERAGE)


@pytest.mark.parametrize(
    ("view", "content", "message"),
    [
        ("back", Image.new("RGB", (128, 128)), "Unknown view 'back'"),
        ("front", Image.new("RGB", (128, 128)), "no hand can be seen"),
        ("front", Image.new("I;16", (128, 128)), "grey or depth picture"),
        ("front", Image.new("RGB", (160, 120)), "another shape"),
        ("front", "text", "not a picture"),
        ("front", None, "no such file"),
        ("front_depth", Image.new("I;16", (128, 128)), "needs its colour picture"),
    ],
)
def test_a_picture_of_the_wrong_kind_is_refused(goals, tmp_path, view, content, message):
    path = tmp_path / "goal.png"
    if content:
        path.write_text(content) if isinstance(content, str) else content.save(path)
    with pytest.raises(InputError, match=message):
        read_goal({view: path}, goals.hand, COVERAGE)
