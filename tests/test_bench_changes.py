"""The reduced run's model on a bench that has changed since its training."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist, pdist

from conftest import fill, write_sim
from vpcore.control.controller import Task
from vpcore.control.framing import find_shifts, shifted_back
from vpcore.data.arrays import foreground, frame
from vpcore.evaluation.scores import FINGERTIP, Scores
from vpcore.evaluation.trials import Course, try_goals
from vpcore.hands.opening import open_hand
from vpcore.methods import method_of


@pytest.fixture(scope="module")
def model(demo):
    return demo[0].workspace.models.load("sim-rssm")[1]


def at_rest(folder, **wear):
    with open_hand(write_sim(folder, wear=wear)) as hand:
        return hand.env.reset(seed=0)[0]


def curves(model, folder, wear, steps=10, **plan):
    """(goals, steps + 1) in mm, on goals that are made after the change."""
    folder.mkdir(exist_ok=True)
    path = write_sim(folder, wear=wear)
    goals = fill(folder / "goals", path, 7, steps=2)
    policy = method_of(model, {f"plan.{key}": value for key, value in plan.items()}).policy(
        model, torch.device("cpu")
    )
    with open_hand(path) as hand:
        trials = try_goals(hand, policy, goals.select(goals.ids()), Course(steps, 0))
        return Scores.join([trial.scores for trial in trials]).curves[FINGERTIP][0]


def test_wear_moves_and_colours_the_picture_as_it_says(tmp_path):
    new, worn = (
        at_rest(tmp_path),
        at_rest(tmp_path, shifted={"front": [3, -2]}, rolled={"diagonal": 90}, warmer=0.2),
    )
    fingers = [
        np.argwhere(foreground(images["front"][: 70 + shift])).mean(0)
        for images, shift in ((new, 0), (worn, -2))
    ]
    np.testing.assert_allclose(fingers[1] - fingers[0], [-2, 3], atol=0.5)
    assert np.mean(foreground(np.rot90(new["diagonal"])) != foreground(worn["diagonal"])) < 0.02
    tints = [images["front"][..., 0].sum() / images["front"][..., 2].sum() for images in (new, worn)]
    assert tints[1] / tints[0] == pytest.approx(1.2 / 0.8, rel=0.1)


def test_a_knocked_camera_is_found_and_nothing_else_is_taken_for_one(model, tmp_path):
    code = method_of(model, {}).restore(model)[0]
    knocked = at_rest(tmp_path, shifted={"front": [2, 0], "diagonal": [-1, 3]})
    assert find_shifts(code, knocked) == {"front": (0, 2), "diagonal": (3, -1)}
    assert find_shifts(code, shifted_back(knocked, find_shifts(code, knocked))) == {}
    assert find_shifts(code, at_rest(tmp_path, light=1.2, warmer=0.2, stretch=1)) == {}


def test_all_the_changes_together_cost_little(model, tmp_path):
    wear = {
        "light": 1.2,
        "warmer": 0.2,
        "stretch": 1,
        "shifted": {"front": [2, 0]},
        "rolled": {"diagonal": 1},
    }
    assert np.median(curves(model, tmp_path, wear)[:, -1]) < 1.5


@pytest.mark.parametrize("steps", [4, 7])
def test_an_attempt_of_any_length_ends_on_an_approach(model, tmp_path, steps):
    errors = np.median(curves(model, tmp_path, {}, steps), 0)
    assert errors[-1] < 3
    assert (errors[-2] > 10) == (steps == 7)  # too few run-ups would do harm


def test_without_run_ups_the_hand_stays_near_its_goal(model, tmp_path):
    assert np.median(curves(model, tmp_path, {}, 6, run_ups=0), 0)[2:].max() < 4


def test_a_hand_that_stays_blocked_tries_another_detour_each_time_and_ends_on_an_approach(model, tmp_path):
    goal = fill(tmp_path / "goals", "sim", 1, steps=2).read("job-0000000")
    policy = method_of(model, {}).policy(model, torch.device("cpu"))
    controller, stuck = policy.controller(Task(frame(goal.images, -1), 10, 0)), at_rest(tmp_path)
    actions = model.synergies.encode(np.stack([controller(stuck) for _ in range(10)]))
    assert pdist(actions[2::2]).min() > 0.8
    assert cdist(actions[4::2], actions[-1:]).min() > 0.5
