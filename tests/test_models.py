import json

import numpy as np
import pytest
import torch

from conftest import fill
from vpcore.data.arrays import frame
from vpcore.data.synergies import Synergies
from vpcore.errors import InputError
from vpcore.methods import find_method, method_of
from vpcore.models.actuation import Actuation
from vpcore.models.decoders import CodeDecoder
from vpcore.models.fingerwise import FingerGru
from vpcore.models.model import Model
from vpcore.models.regression import Regression, RegressionSettings
from vpcore.models.rssm import Gaussian
from vpcore.models.vision import VisionSettings, make_vision
from vpcore.training.dataset import prepare


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """An image code of the bundled hand, and an episode."""
    store = fill(tmp_path_factory.mktemp("sim") / "store", "sim", 12, steps=25)
    vision = make_vision(store.hand.views, VisionSettings(components=48))
    prepare(store.select(store.ids()), vision, Synergies.of(store.hand), 0.1, 0)
    return vision, store.read(store.ids()[0])


def test_the_code_ignores_the_lights_level_and_colour(seen):
    vision, episode = seen
    lit = episode.images | {
        "front": (episode.images["front"] * np.array([0.9, 0.8, 0.7])).round().astype(np.uint8)
    }
    codes, lit_codes = (vision.frames(vision.grid(images)) for images in (episode.images, lit))
    assert (codes - lit_codes).norm(dim=1).max() < 0.01 * codes.norm(dim=1).mean()


@pytest.mark.parametrize("keys", [("front", "diagonal"), ("diagonal", "diagonal_depth")])
def test_a_partial_goal_points_the_way_and_is_met_exactly(seen, keys):
    vision, episode = seen
    there, here = frame(episode.images, -1), vision.look(frame(episode.images, 0))
    goal, code = vision.goal({key: there[key] for key in keys}), vision.frames(vision.look(there))
    assert (goal.frame(here) - code).norm() < 0.5 * (vision.frames(here) - code).norm()
    torch.testing.assert_close(goal.frame(vision.look(there)), code)


def test_each_fingers_gru_is_torchs():
    ours, inputs, state = FingerGru(2, 3, 4), torch.randn(2, 5, 3), torch.randn(2, 5, 4)
    for finger in range(2):
        theirs = torch.nn.GRUCell(3, 4, bias=False)
        theirs.weight_ih.data, theirs.weight_hh.data = (
            ours.from_input.weight[finger].T,
            ours.from_state.weight[finger].T,
        )
        torch.testing.assert_close(ours(inputs, state)[finger], theirs(inputs[finger], state[finger]))


def test_the_kl_is_torchs():
    first, second = (Gaussian(torch.randn(4, 6), 0.1 + torch.rand(4, 6)) for _ in range(2))
    normals = (torch.distributions.Normal(*belief) for belief in (first, second))
    torch.testing.assert_close(first.kl(second), torch.distributions.kl_divergence(*normals).sum(-1))


def test_varying_one_finger_equals_decoding_the_whole_hand():
    decoder, states = CodeDecoder(3, 6, 8, 8, 10), torch.randn(3, 4, 6)
    whole = states[:, :1].clone()
    whole[1, 0] = states[1, 3]
    torch.testing.assert_close(decoder.one_finger_at_a_time(states)[1, 3], decoder(whole)[0])


def test_uneven_fingers_are_padded_and_play_follows_reversals(toy_store):
    layout = Actuation(toy_store.hand, Synergies.of(toy_store.hand), gaps=(0.1,))
    actions = torch.tensor([[1.0, 2.0, 3.0]])
    assert layout.by_finger(actions).tolist() == [[[1, 2]], [[3, 0]]]
    assert torch.equal(layout.flat(layout.by_finger(actions)), actions)
    pulled = layout.play(torch.zeros(2, 1, 2), layout.by_finger(actions))
    eased = layout.play(pulled, layout.by_finger(torch.tensor([[0, 0, -0.05]])))
    assert (float(pulled[1, 0, 0]), float(eased[1, 0, 0])) == pytest.approx((1, 0.5))


def test_the_regressions_head_is_equations_4_and_5(toy_store):
    network = Regression(make_vision(toy_store.hand.views, VisionSettings()), 1, RegressionSettings())
    network.head[-1].weight.data.zero_()
    network.head[-1].bias.data = torch.tensor([7.0, 0.0])
    mean, deviation = network(torch.zeros(1, network.encoder[0].in_features))
    assert (mean.item(), deviation.item()) == pytest.approx((5 * np.tanh(7 / 5), 5.0001))


def test_only_the_planner_changes_after_training(toy_store):
    model = find_method("rssm").changed({"model.hidden": 8}).model(toy_store.hand)
    method = method_of(model, {"plan.samples": 7})
    assert (method.settings.model.hidden, method.settings.plan.samples) == (8, 7)
    with pytest.raises(InputError, match="only settings under"):
        method_of(model, {"model.hidden": 9})
    with pytest.raises(InputError, match=r"Did you mean 'plan\.samples'"):
        method_of(model, {"plan.sample": 9})


def test_a_damaged_or_newer_model_is_refused(toy_store, tmp_path):
    find_method("oracle").model(toy_store.hand).save(tmp_path)
    (tmp_path / "weights.safetensors").write_bytes(b"short")
    with pytest.raises(InputError, match="not a whole model"):
        Model.load(tmp_path)
    card = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(card | {"version": 2}))
    with pytest.raises(InputError, match="visual-posturing-model version 2"):
        Model.load(tmp_path)
