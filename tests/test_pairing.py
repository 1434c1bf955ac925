"""Action t leads from picture t to picture t + 1, all the way from an episode into each kind of model."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch

from conftest import ROOT
from vpcore.control.controller import Task
from vpcore.control.framing import find_shifts
from vpcore.data.episode import Episode, Origin
from vpcore.data.spec import HandSpec, ViewSpec
from vpcore.evaluation.predictions import errors_ahead
from vpcore.methods import find_method
from vpcore.training.fit import Setup
from vpcore.training.recipe import train
from vpflows.plugins import load_plugins

HAND = HandSpec(
    name="bar", fingers={"bar": ["x"]}, low=[-1], high=[1], views={"eye": ViewSpec(height=8, width=8)}
)
PIXELS = {
    "vision.size": 8,
    "model.embedding": 32,
    "model.hidden": 32,
    "train.learning_rate": 0.01,
    "train.batch": 16,
}
WORLD = PIXELS | {
    "model.deterministic": 16,
    "model.stochastic": 4,
    "train.window": 3,
    "train.kl_weight": 0.02,
}


def pictures(positions):
    """A bar that stands where the last action put it."""
    rows = 250 * np.exp(-((np.linspace(-1.5, 1.5, 8) - np.reshape(positions, (-1, 1))) ** 2) / 0.8)
    return {"eye": np.broadcast_to(rows[:, None, :, None], (len(rows), 8, 8, 3)).astype(np.uint8)}


@dataclass
class Jumps:
    """Actions are independent, so one that is paired with another picture tells nothing of it."""

    hand = HAND
    ids = tuple(map(str, range(60)))

    def __len__(self):
        return len(self.ids)

    def __getitem__(self, index):
        positions = np.random.default_rng(index).uniform(-1, 1, (4, 1)).astype(np.float32)
        return Episode(pictures(positions), positions[1:], Origin(purpose="random"))


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("rssm", {"vision.size": 8, "train.window": 3}),
        ("residual", {"vision.size": 8, "model.hidden": 32, "train.learning_rate": 0.01}),
        ("regression", PIXELS | {"train.anneal": True}),
        ("rssm-paper", WORLD | {"plan.horizon": 1, "plan.samples": 32, "plan.shrink": 0.9}),
        (
            "dreamer",
            WORLD | {"model.units": 32, "train.horizon": 1, "train.discount": 0, "train.actor_rate": 0.005},
        ),
    ],
)
def test_one_step_reaches_the_goal_where_each_action_fixes_the_next_picture(name, changes):
    load_plugins([str(ROOT / "examples/own_model/residual_model.py")])
    method = find_method(name).changed({"updates": 800, "train.anneal": True} | changes)
    trained = train(method.learner, method.settings, Jumps(), Setup(), name)
    policy = method.policy(method.model(HAND, trained), torch.device("cpu"))
    for start, goal in ((0.8, -0.6), (-0.7, 0.5), (0.9, 0.0)):
        here, there = ({"eye": pictures(position)["eye"][0]} for position in (start, goal))
        assert policy.controller(Task(there, 1, 0))(here)[0] == pytest.approx(goal, abs=0.2)
    if world := trained.learner.world():
        ahead = errors_ahead(world, trained.dataset.validation.values())
        assert list(ahead) == [1, 2, 3]
        assert ahead[1] < 0.4


def test_a_hand_with_no_fixed_part_in_view_is_not_taken_for_a_moved_camera():
    method = find_method("rssm").changed({"updates": 1, "vision.size": 8, "train.window": 3})
    code = train(method.learner, method.settings, Jumps(), Setup(1), "rssm").vision
    for position in np.linspace(-1, 1, 21):
        assert find_shifts(code, {"eye": pictures(position)["eye"][0]}) == {}
