"""`rssm-paper` against the text of the paper."""

import numpy as np
import pytest
import torch
from torch import nn

from vpcore.control.controller import Task
from vpcore.data.synergies import Synergies
from vpcore.hands.opening import open_hand
from vpcore.methods import find_method
from vpcore.models.vision import make_vision
from vpcore.planning.mppi import mppi
from vpcore.training.windows import Batch

PRINTED = find_method("rssm-as-printed")


@pytest.fixture(scope="module")
def parts():
    with open_hand("sim") as hand:
        images = hand.env.reset(seed=0)[0]
    vision, synergies = make_vision(hand.spec.views, PRINTED.settings.vision), Synergies.of(hand.spec)
    return vision, PRINTED.learner(vision, hand.spec, synergies, PRINTED.settings).eval(), synergies, images


def test_the_sizes_are_those_of_section_1_1(parts):
    network = parts[1].network

    def layers(stack, kind):
        return [
            (layer.out_channels, layer.kernel_size[0], layer.stride[0])
            for layer in stack
            if isinstance(layer, kind)
        ]

    assert [layers(view, nn.Conv2d) for view in network.encoder[0].views] == [
        [(n, 4, 2) for n in (4, 8, 16, 32, 64)]
    ] * 2
    assert [layers(view, nn.ConvTranspose2d) for view in network.decoder.views] == [
        [(n, 5, 2) for n in (64, 32, 14, 8, 3)]
    ] * 2
    assert (network.encoder[0].merge.out_features, network.decoder.seed.weight.shape) == (1024, (512, 200))
    assert (network.drive.weight.shape, network.gru.from_state.weight.shape) == (
        (1, 100 + 9, 200),
        (1, 100, 300),
    )
    assert network.gaussian(torch.zeros(200)).deviation[0] == pytest.approx(np.log(2) + 0.1)
    train, plan = PRINTED.settings.train, PRINTED.settings.plan
    assert (train.batch, train.window, train.learning_rate, train.clip) == (50, 21, 6e-4, 100)
    assert (plan.iterations, plan.samples, plan.horizon, plan.temperature) == (40, 250, 10, 10)


def test_pictures_are_normalised_and_then_masked(parts):
    vision, *_, images = parts
    expected = (images["front"] / 255 - 0.5) * (images["front_depth"] > 0)[..., None]
    np.testing.assert_allclose(vision.look(images)[0, :3].permute(1, 2, 0), expected, atol=1e-6)


def test_the_loss_is_equations_1_to_3(parts):
    learner = parts[1]
    batch = Batch(
        torch.rand(2, 3, 6, 128, 128) - 0.5, torch.rand(2, 3, 9), torch.ones(2, 3, dtype=torch.bool)
    )
    run, normal = learner.filter(batch), torch.distributions.Normal
    generated = normal(learner.network.decode(*run.states[:2]).double(), 1)
    likelihood = (generated.log_prob(run.frames.double()) + np.log(2 * np.pi) / 2).sum((1, 2, 3)).mean()
    kl = torch.distributions.kl_divergence(normal(*run.posterior), normal(*run.prior)).sum(-1).mean()
    assert learner.losses(batch)["loss"].item() == pytest.approx((kl - likelihood).item(), rel=1e-5)


def test_one_iteration_is_algorithm_1():
    settings, seen = PRINTED.settings.plan.changed({"iterations": 1}), []
    zeta, m = 0.1 * np.random.default_rng(0).normal(size=(2, 10, 9))

    def cost(samples):
        seen.append(samples[0].numpy())
        return 300 * samples.sum((2, 3)).abs()

    bounds, generator = (torch.tensor(-9.0), torch.tensor(9.0)), torch.Generator().manual_seed(0)
    plan = mppi(cost, torch.tensor(zeta)[None], bounds, settings, generator, torch.tensor(m)[None])
    epsilon = seen[0] - zeta - 0.8 * m
    assert (len(epsilon), epsilon.mean(), epsilon.std()) == pytest.approx((250, 0, 0.05), abs=1e-3)
    weights = np.exp(-300 * np.abs(seen[0].sum((1, 2))) / 10)
    m = 0.8 * m + np.tensordot(weights, epsilon, 1) / weights.sum()
    np.testing.assert_allclose([plan.velocity[0], plan.actions[0]], [m, zeta + m], atol=1e-9)


def test_the_horizon_shrinks_to_the_episodes_end(parts, monkeypatch):
    vision, learner, synergies, images = parts
    starts = []
    monkeypatch.setattr("vpcore.control.horizon.mppi", lambda *given: starts.append(given[1]) or mppi(*given))
    settings = PRINTED.settings.plan.changed({"iterations": 2, "horizon": 3})
    controller = PRINTED.controller(vision, learner.network, synergies, settings, Task(images, 4, 0))
    for _ in range(4):
        controller(images)
    assert [start.shape[1] for start in starts] == [3, 3, 2, 1]
    assert [bool(row.any()) for row in (*starts[0][0], *starts[1][0])] == [False] * 3 + [True, True, False]
