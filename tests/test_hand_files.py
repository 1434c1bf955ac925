import numpy as np
import pytest

from conftest import write_toy
from vpcore.control.explorer import Explorer
from vpcore.control.loop import run_episode
from vpcore.data.spec import ViewSpec
from vpcore.data.synergies import Synergies
from vpcore.errors import InputError, VpError
from vpcore.hands.file import BUNDLED
from vpcore.hands.masking import mask
from vpcore.hands.opening import inspect_hand, open_hand
from vpcore.hands.postures_csv import read_postures

FINGERS = {"red": ["x", "y"], "green": ["z"]}


@pytest.mark.parametrize("entry", ["toy_hand:ToyHand", "toy_hand:Toy-v0"])
def test_an_entry_point_or_an_id_opens_a_hand(tmp_path, entry):
    spec = inspect_hand(write_toy(tmp_path, gymnasium=entry)).spec
    assert spec.motors == ["red.x", "red.y", "green.z"]
    assert (spec.low, spec.high) == ([0, -300, 10], [2, 100, 11])
    assert spec.views["top view"] == ViewSpec(height=24, width=32)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"simulate": True}, "Did you mean 'simulated'"),
        ({"gymnasium": "nowhere:Hand"}, "No module named 'nowhere'"),
        ({"gymnasium": "toy_hand:Hand"}, "no attribute 'Hand'"),
        ({"gymnasium": "CartPole-v1"}, "must be a flat Box"),
        ({"gymnasium": "Pendulum-v1", "fingers": {"a": ["b"]}}, "Dict of uint8"),
        ({"gymnasium": None}, "give either"),
        ({"fingers": {"red": ["x"]}}, "1 motors are named, but the action space has 3"),
        ({"fingers": {"red": ["x", "x", "z"]}}, "named twice"),
        ({"views": {"top": {"depth_range": [0, 1]}}}, "Unknown view 'top'"),
        ({"views": {"top view": {"depth_range": [0, 1]}}}, "needs an observation 'top view_depth'"),
        ({"views": {"top view": {"depth_range": [2, 1]}}}, "near < far"),
        ({"postures": "lost.csv"}, "cannot be read"),
        ({"name": "a b"}, "no valid name"),
    ],
)
def test_a_wrong_hand_file_is_refused_by_name(tmp_path, changes, message):
    with pytest.raises(InputError, match=message) as refusal:
        inspect_hand(write_toy(tmp_path, **changes))
    assert str(tmp_path) in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [("name: a\nname: b", "line 2.*given twice"), ("a: [", "not valid YAML"), ("- a", "key: value")],
)
def test_broken_yaml_is_refused(tmp_path, text, message):
    (tmp_path / "hand.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        inspect_hand(tmp_path / "hand.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\n0.5,-2,10\n1,3,\n,,11\n",
        "\ufeffX; Y ;Z\r\n0,5;-2;10\r\n\r\n1;3;\r\n;;11\r\n",
        "Postures, by hand\n\nnote\tgreen.z\tred.y\tred.x\nopen\t10\t\N{MINUS SIGN}2\t.5\n\t\t3\t1\n\t11\n",
    ],
)
def test_postures_read_the_same_however_they_were_saved(tmp_path, text):
    (tmp_path / "p.csv").write_bytes(text.encode())
    assert read_postures(tmp_path / "p.csv", FINGERS) == {"red": [[0.5, -2], [1, 3]], "green": [[10], [11]]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "one column 'x'"),
        ("x,y\n1,2\n", "one column 'z'"),
        ("x,y,z\n1,2,10\n", "at least 2"),
        ("x,y,z\n1,2,10\n1,two,11", "line 3: 'two'"),
        ("x,y,z\n1,2,10\n1,nan,11", "line 3: 'nan'"),
        ("x,y,z\n1,2,10\n1,5,2,11", "line 3: more cells"),
        ("x,y,z\n1,2,10\n7,2,11", "red.x to 7, outside its bounds"),
        ("x,y,z\n1,2,10\n1,2,10", "all the same"),
    ],
)
def test_wrong_postures_are_refused(tmp_path, text, message):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        inspect_hand(write_toy(tmp_path, postures="p.csv"))


def test_the_mask_keeps_the_depth_range_and_fills_small_holes():
    depth = np.full((8, 8), 2.0, np.float32)
    depth[:5, :5] = 0.4
    depth[1, 1], depth[2, 2], depth[7, 7] = 0, np.nan, np.inf
    view = ViewSpec(height=8, width=8, depth=True, depth_range=(0.2, 0.6))
    colour, masked = mask(np.full((8, 8, 3), 99, np.uint8), depth, view)
    expected = np.pad(np.ones((5, 5)), (0, 3))
    np.testing.assert_allclose(masked, 0.4 * expected)
    np.testing.assert_array_equal(colour[..., 0], 99 * expected)


def test_a_real_hand_has_one_owner_and_is_closed_on_any_way_out(tmp_path):
    diary = tmp_path / "diary"
    path = write_toy(tmp_path, simulated=False, options={"diary": str(diary)})
    with pytest.raises(VpError, match="in use by process"), open_hand(path):
        inspect_hand(path)
    with pytest.raises(KeyboardInterrupt), open_hand(path):
        raise KeyboardInterrupt
    assert diary.read_text().split() == ["open", "close"] * 2


def test_the_loop_records_what_the_hand_reports(tmp_path):
    with open_hand(write_toy(tmp_path, options={"end_after": 3})) as hand:
        episode = run_episode(hand, lambda _: np.array([9.0, 100, 10]), 10, hand.origin("random")).episode
    assert (episode.steps, episode.stop_reason) == (3, "hot")
    np.testing.assert_array_equal(episode.targets[0], [9, 100, 10])
    np.testing.assert_array_equal(episode.sent[0], [2, 100, 10])
    np.testing.assert_array_equal(episode.readings["tensions"][:2], [[np.nan] * 3, [1, 1, 0]])
    np.testing.assert_allclose(episode.readings["fingertips"][:2, 0, 0], [0.025, 0.047])
    assert (episode.images["side/2"][0] != episode.images["side/2"][1]).any()
    assert np.all(np.diff(episode.times) > 0)


def test_targets_that_are_not_finite_never_reach_the_hand(toy):
    with open_hand(toy) as hand:
        with pytest.raises(VpError, match="not finite"):
            run_episode(hand, lambda _: np.full(3, np.nan), 1, hand.origin("random"))
        assert hand.env.unwrapped.steps == 0


def test_exploration_covers_the_range_with_jumps_and_small_moves(toy):
    synergies = Synergies.of(inspect_hand(toy).spec)
    explorer = Explorer(synergies, 0)
    actions = synergies.encode(np.array([explorer({}) for _ in range(500)]))
    moves = np.abs(np.diff(actions, axis=0)).max(1)
    assert 0.99 < np.abs(actions).max() < 1.0001
    assert np.mean(moves < 0.1) > 0.15
    assert np.mean(moves > 0.7) > 0.15


def test_the_calibration_follows_the_hand_file(tmp_path):
    first = inspect_hand(write_toy(tmp_path)).calibration
    assert inspect_hand(write_toy(tmp_path)).calibration == first
    assert inspect_hand(write_toy(tmp_path, options={"seconds": 1})).calibration != first


def test_a_depth_range_that_hides_the_hand_is_refused_at_once(vp):
    (vp.folder / "far.yaml").write_text(BUNDLED["sim"].read_text().replace("[0.2, 0.56]", "[200, 560]"))
    assert "views.front.depth_range: nothing lies within" in vp.refusal(
        "collect", "--hand", "far.yaml", "--episodes", 1
    )
    assert "is a hand file" in vp.refusal("run", "far.yaml")
    assert not vp.workspace.root.exists()
    assert "views differ" in inspect_hand("sim").spec.mismatch(inspect_hand(vp.folder / "far.yaml").spec)


@pytest.mark.parametrize(
    ("step", "kind", "message"),
    [
        (lambda action: ({}, 0.0, False, {}), InputError, r"step\(\) must return"),
        (lambda action: 1 / 0, VpError, r"failed in step\(\): ZeroDivisionError.*test_hand_files.py, line"),
    ],
)
def test_a_fault_in_the_environment_is_one_message(toy, step, kind, message):
    with open_hand(toy) as hand:
        hand.env.unwrapped.step = step
        with pytest.raises(kind, match=message):
            run_episode(hand, lambda _: np.zeros(3), 1, hand.origin("random"))
