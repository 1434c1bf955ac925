"""Mistakes in a user's own model, cost or method."""

from unittest.mock import patch

import numpy as np
import pytest
import torch

from vpcore.control.controller import Task
from vpcore.control.loop import run_episode
from vpcore.data.arrays import frame
from vpcore.errors import VpError
from vpcore.hands.opening import open_hand
from vpcore.planning.costs import COSTS
from vpcore.plugin import METHODS, WorldModel, cost, world_model
from vpcore.training.fit import Setup
from vpcore.training.recipe import train


class Sound(WorldModel):
    def __init__(self, frame, actions, settings):
        super().__init__()
        self.change = torch.nn.Linear(actions, *frame)

    def encode(self, frames):
        return frames

    def step(self, states, actions):
        return states + self.change(actions)

    def loss(self, frames, actions):
        return self.change(actions).square().mean()


@pytest.fixture(autouse=True)
def _own_tables():
    with patch.dict(METHODS), patch.dict(COSTS):
        yield


def first_move(store, name, **changes):
    method, episodes = METHODS[name].changed({"updates": 1} | changes), store.select(store.ids()[:2])
    model = method.model(store.hand, train(method.learner, method.settings, episodes, Setup(), name))
    policy, images = method.policy(model, torch.device("cpu")), episodes[0].images
    return policy.controller(Task(frame(images, -1), 1, 0))(frame(images, 0))


@pytest.mark.parametrize(
    ("part", "wrong", "message"),
    [
        (
            "encode",
            lambda self, frames: frames[:, None],
            r"encode\(\) .* \(5, 96\) here, and gave \(5, 1, 96\)",
        ),
        ("step", lambda self, states, actions: states[:, :1], r"step\(\) .* gave \(5, 1\)"),
        ("loss", lambda self, frames, actions: None, r"loss\(\) .* gave NoneType"),
        ("decode", lambda self, states: states.T, r"decode\(\)"),
        ("step", lambda self, states, actions: states * torch.nan, "no finite cost"),
    ],
)
def test_a_models_mistake_is_named(toy_store, part, wrong, message):
    world_model("mine")(type("Mine", (Sound,), {part: wrong}))
    with pytest.raises(VpError, match=message):
        first_move(toy_store, "mine")


@pytest.mark.parametrize("method", ["mine", "rssm"])
@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda predicted, goal: predicted.sum(), r"cost 'own' must return .* gave \(\)"),
        (lambda predicted, goal: predicted.sum(1) * torch.nan, "no finite cost"),
    ],
)
def test_a_costs_mistake_is_named(toy_store, method, wrong, message):
    world_model("mine")(Sound)
    cost("own")(wrong)
    with pytest.raises(VpError, match=message):
        first_move(toy_store, method, **{"plan.cost": "own"})


@pytest.mark.parametrize("targets", [0, np.zeros(2), np.zeros((1, 3))])
def test_targets_of_another_shape_are_not_sent(toy, targets):
    with open_hand(toy) as hand, pytest.raises(VpError, match="for 3 motors; none was sent"):
        run_episode(hand, lambda images: targets, 1, hand.origin("evaluation"))
