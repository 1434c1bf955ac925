from contextlib import nullcontext

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vpcore.control.controller import Task
from vpcore.data.arrays import frame
from vpcore.data.synergies import Synergies
from vpcore.errors import InputError
from vpcore.methods import find_method, method_of
from vpcore.models.model import Model
from vpcore.models.vision import VisionSettings, make_vision
from vpcore.progress import shown_by
from vpcore.training.dataset import prepare
from vpcore.training.fit import Setup
from vpcore.training.recipe import Start, train
from vpcore.training.windows import Track, Windows


def numbered(lengths):
    """Frame t of episode e is 100 e + t, and each action is the number of the frame that it leads to."""
    frames = [100 * episode + torch.arange(steps + 1.0)[:, None] for episode, steps in enumerate(lengths, 1)]
    return [Track(numbers, numbers[1:]) for numbers in frames]


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4), st.integers(2, 7))
def test_every_valid_window_is_drawn_and_no_other(lengths, length):
    tracks = numbered(lengths)
    batch = Windows(tracks, length).draw(600, seed=0, update=0)
    drawn = {
        tuple(frames[valid, 0].tolist()) for frames, valid in zip(batch.frames, batch.valid, strict=True)
    }
    rows = [track.frames[:, 0].tolist() for track in tracks]
    assert drawn == {tuple(row[i : i + length]) for row in rows for i in range(max(len(row) - length, 0) + 1)}
    assert torch.equal(batch.actions, batch.frames * (batch.frames % 100 > 0))


def trained(store, name, setup, start=None, **changes):
    method = find_method(name).changed({"train.batch": 8} | changes)
    return method, train(method.learner, method.settings, store.select(store.ids()), setup, name, start)


def test_validation_episodes_are_held_out(toy_store):
    dataset = trained(toy_store, "servo", Setup(), updates=2)[1].dataset
    assert (len(dataset.training), len(dataset.validation)) == (38, 2)
    assert sorted(dataset.training | dataset.validation) == toy_store.ids()


def test_padding_does_not_reach_the_loss(toy_store):
    learner = trained(toy_store, "rssm", Setup(), updates=2)[1].learner
    track = Track(torch.randn(3, 96), torch.rand(2, 3))
    exact, padded = (learner.losses(Windows([track], length).draw(1, 0, 0))["loss"] for length in (3, 7))
    torch.testing.assert_close(exact, padded)


TINY_DREAMER = {"vision.size": 8, "train.horizon": 1} | dict.fromkeys(
    ("model.embedding", "model.hidden", "model.deterministic", "model.units"), 8
)


@pytest.mark.parametrize(("name", "sizes"), [("rssm", {}), ("dreamer", TINY_DREAMER)])
def test_a_resumed_training_equals_an_uninterrupted_one(toy_store, tmp_path, name, sizes):
    steps = []

    def interrupt(amount):
        steps.append(amount)
        if sum(steps) == 40 + 270:  # episodes read, then updates
            raise KeyboardInterrupt

    setup, changes = Setup(checkpoints=tmp_path), {"updates": 300, "train.window": 2} | sizes
    with shown_by(lambda *_: nullcontext(interrupt)), pytest.raises(KeyboardInterrupt):
        trained(toy_store, name, setup, **changes)
    with shown_by(lambda *_: nullcontext(steps.append)):
        resumed = trained(toy_store, name, setup, **changes)[1].weights
    assert steps[-51:] == [250] + [1] * 50
    torch.testing.assert_close(
        resumed, trained(toy_store, name, Setup(), **changes)[1].weights, rtol=0, atol=0
    )


def test_training_further_keeps_the_code_and_the_held_out_episodes(toy_store):
    method, first = trained(toy_store, "servo", Setup(), updates=50)
    start = Start(method.model(toy_store.hand, first), list(first.dataset.validation))
    second = trained(toy_store, "servo", Setup(seed=1), start, updates=1, **{"train.learning_rate": 1e-6})[1]
    assert list(second.dataset.validation) == start.held_out
    torch.testing.assert_close(second.weights, first.weights, atol=1e-4, rtol=0)


def test_motion_outside_the_synergies_is_refused(toy_store):
    narrow = Synergies(np.array([1, -100, 10.5]), np.array([[1.0, 0, 0]]))
    vision = make_vision(toy_store.hand.views, VisionSettings())
    with pytest.raises(InputError, match=r"Episode job-\d+ .* outside the synergies"):
        prepare(toy_store.select(toy_store.ids()), vision, narrow, 0.1, 0)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("rssm", {}),
        ("rssm-paper", {"vision.size": 16, "plan.iterations": 2}),
        ("rssm-as-printed", {"vision.size": 8, "plan.iterations": 2, "train.window": 3}),
        ("servo", {}),
        ("servo", {"vision.kind": "pixels", "train.objective": "likelihood"}),
    ],
)
def test_a_saved_model_acts_as_it_did(toy_store, tmp_path, name, changes):
    method, result = trained(toy_store, name, Setup(), updates=20, **changes)
    model = method.model(toy_store.hand, result)
    model.save(tmp_path)
    images = toy_store.read(toy_store.ids()[0]).images

    def act(model):
        controller = (
            method_of(model, {}).policy(model, torch.device("cpu")).controller(Task(frame(images, -1), 3, 0))
        )
        return [controller(frame(images, step)) for step in range(3)]

    np.testing.assert_array_equal(act(Model.load(tmp_path)), act(model))
