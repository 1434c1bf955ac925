"""A fault is named, and drift is no fault."""

import json

import numpy as np
import pytest

from conftest import fill, write_sim, write_toy
from vpcore.control.slack import measure_slack
from vpcore.errors import InputError
from vpcore.evaluation.rig import check_rig
from vpcore.hands.opening import inspect_hand, open_hand

WORN = {"stretch": 3, "turned": {"front": 10}}


def check(path, usual=None):
    with open_hand(path) as hand:
        return check_rig(hand, usual or {})


@pytest.fixture(scope="module")
def usual():
    findings = check("sim")
    assert findings.faults == []
    return findings.looks


def test_stretch_a_moved_camera_and_dimmer_light_are_no_fault(tmp_path, usual):
    worn = write_sim(tmp_path, wear=WORN | {"light": 0.7})
    assert check(worn, usual).faults == []
    assert inspect_hand(worn).calibration == inspect_hand("sim").calibration


@pytest.mark.parametrize(
    ("motor", "wear"),
    [
        ("thumb.extensor", WORN),
        ("index.left", WORN),
        ("middle.right", {}),
        ("index.flexor", {}),
        ("middle.deep_flexor", WORN),
    ],
)
def test_a_snapped_tendon_is_named(tmp_path, usual, motor, wear):
    (fault,) = check(write_sim(tmp_path, wear=wear | {"snapped": [motor]}), usual).faults
    assert f"motor {motor} no longer moves" in fault


def test_a_dark_room_and_an_empty_mask_are_told_apart(tmp_path, usual):
    assert "the room is dark" in check(write_sim(tmp_path, wear={"light": 0.15}), usual).faults[0]
    views = {"front": {"depth_range": [0.06, 0.1]}, "diagonal": {"depth_range": [0.2, 0.56]}}
    (fault,) = check(write_sim(tmp_path, views=views), usual).faults
    assert "the mask of view 'front' is empty" in fault


@pytest.mark.parametrize(
    ("world", "keys", "fault"),
    [
        ({"dead": [0, 1]}, {}, "finger 'red' is dead"),
        ({"dead": [0, 1, 2]}, {}, "no motor moves the hand"),
        ({"frozen": "side/2"}, {}, "view 'side/2' never changes"),
        ({"light": 0}, {}, "is empty"),
        ({"dead": [0]}, {"unseen": ["red.x"]}, None),
    ],
)
def test_any_gymnasium_hand_can_be_checked(tmp_path, world, keys, fault):
    (tmp_path / "world").write_text(json.dumps(world))
    faults = check(write_toy(tmp_path, options={"world": str(tmp_path / "world")}, **keys)).faults
    assert fault in faults[0] if fault else faults == []


def test_a_hand_that_stops_itself_fails_the_check(tmp_path):
    assert "(hot)" in check(write_toy(tmp_path, options={"end_after": 2})).faults[0]


@pytest.mark.parametrize("stretch", [0, 0.8, 3])
def test_slack_is_measured_from_the_tensions(tmp_path, stretch):
    store = fill(tmp_path / "store", "sim", 4, steps=6)
    with open_hand(write_sim(tmp_path, wear={"stretch": stretch})) as hand:
        wanted = dict.fromkeys(hand.spec.fingers, stretch) if stretch else {}
        for id in store.ids():
            assert measure_slack(hand, store.read(id)) == pytest.approx(wanted, abs=0.15)


def test_a_finger_whose_sensors_read_nothing_is_not_pulled(tmp_path):
    reference = fill(tmp_path / "store", "sim", 1).read("job-0000000")
    silent = [motor for motor in inspect_hand("sim").spec.motors if motor.startswith("index")]
    with open_hand(write_sim(tmp_path, wear={"stretch": 1, "snapped": silent})) as hand:
        step, pulls = hand.env.step, []
        hand.env.step = lambda targets: pulls.append(targets[5:10]) or step(targets)
        assert "index" not in measure_slack(hand, reference)
    known = np.vstack([reference.targets[:, 5:10], hand.spec.postures["index"]])
    assert (np.max(pulls, axis=0) <= known.max(0) + 1e-5).all()


def test_wear_names_real_parts(tmp_path):
    with pytest.raises(InputError, match=r"Did you mean 'index\.flexor'"):
        inspect_hand(write_sim(tmp_path, wear={"snapped": ["index.flexr"]}))
