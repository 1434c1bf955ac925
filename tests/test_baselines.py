"""The baselines against section 4 of the paper."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.distributions import Normal, TanhTransform, TransformedDistribution

from vpcore.control.controller import Task
from vpcore.data.synergies import Synergies
from vpcore.hands.opening import open_hand
from vpcore.methods import METHODS, find_method
from vpcore.models.vision import make_vision
from vpcore.training.dreamer import lambda_returns
from vpcore.training.windows import Batch


@pytest.fixture(scope="module")
def sim():
    with open_hand("sim") as hand:
        return hand.spec, hand.env.reset(seed=0)[0]


def built(name, spec, **changes):
    method = find_method(name).changed(changes)
    vision, synergies = make_vision(spec.views, method.settings.vision), Synergies.of(spec)
    return method, vision, method.learner(vision, spec, synergies, method.settings)


def widths(stack):
    return [layer.out_features for layer in stack if isinstance(layer, nn.Linear)]


def batch(length, size):
    return Batch(
        torch.rand(3, length, 6, size, size), 1.8 * torch.rand(3, length, 9) - 0.9, torch.ones(3, length) > 0
    )


def test_the_regression_has_the_sizes_of_section_4_1(sim):
    network = built("regression", sim[0])[2].network
    convolutions = [
        layer.out_channels for layer in network.encoder[0].views[0] if isinstance(layer, nn.Conv2d)
    ]
    assert (convolutions, network.encoder[0].merge.out_features) == ([4, 8, 16, 32, 64], 1024)
    assert widths(network.head) == [400, 400, 2 * 9]
    assert isinstance(network.head[1], nn.ELU)


def test_the_regressions_loss_is_equation_6_but_for_a_constant(sim):
    learner, data = built("regression", sim[0], **{"vision.size": 16})[2], batch(2, 16)
    action = TransformedDistribution(Normal(*learner.network(data.frames[:, 1])), TanhTransform())
    constant = (np.log(2 * np.pi) / 2 + torch.log(1 - data.actions[:, 1] ** 2)).sum(1).mean()
    surprise = -action.log_prob(data.actions[:, 1]).sum(1).mean()
    torch.testing.assert_close(learner.losses(data)["loss"] + constant, surprise)


def test_baselines_train_as_long_as_the_papers_method():
    def schedule(name):
        settings = METHODS[name].settings
        return settings.train.updates, settings.train.learning_rate, settings.train.clip, settings.practice

    assert schedule("rssm-paper")[1:3] == (6e-4, 100)
    assert {schedule(name) for name in ("regression", "dreamer", "rssm-no-synergies")} == {
        schedule("rssm-paper")
    }
    assert (
        METHODS["regression-random"].settings.train.updates,
        METHODS["regression-random"].practice.rounds,
    ) == (10_000, 0)


def test_without_synergies_actions_are_equations_7_and_8(sim):
    spec = sim[0]
    postures = [np.array(spec.postures[finger]) for finger in spec.fingers]
    least, most = (np.concatenate([end(rows, axis=0) for rows in postures]) for end in (np.min, np.max))
    synergies = find_method("rssm-no-synergies").model(spec).synergies
    targets, actions = np.random.default_rng(0).uniform(-1, 1, (2, 5, 15))
    np.testing.assert_allclose(
        synergies.encode(targets), (targets - least) / (most - least) * 2 - 1, atol=1e-5
    )
    np.testing.assert_allclose(
        synergies.decode(actions), 0.5 * (actions + 1) * (most - least) + least, atol=1e-5
    )


@pytest.mark.parametrize("name", METHODS)
def test_every_method_can_do_without_synergies(sim, name):
    assert find_method(name).changed({"synergies": False}).model(sim[0]).synergies.size == 15


def test_dreamer_has_the_sizes_of_section_4_4(sim):
    network = built("dreamer", sim[0])[2].network
    assert [part.shape[-1] for part in network.initial(1)[:2]] == [100, 30]
    assert (network.actor[0].in_features, widths(network.actor)) == (2 * 130, [400] * 4 + [2 * 9])
    assert (network.critic[0].in_features, widths(network.critic)) == (2 * 130, [400] * 3 + [1])


def test_lambda_returns_are_the_weighted_mean_of_n_step_returns():
    rewards, values = np.random.default_rng(0).normal(size=(2, 5))
    discount, trace = 0.9, 0.7

    def expected(start):
        left = 5 - start
        returns = [
            sum(discount**k * rewards[start + k] for k in range(n)) + discount**n * values[start + n - 1]
            for n in range(1, left + 1)
        ]
        return np.dot([(1 - trace) * trace**n for n in range(left - 1)] + [trace ** (left - 1)], returns)

    found = lambda_returns(torch.tensor(rewards), torch.tensor(values), discount, trace)
    np.testing.assert_allclose(found, [expected(start) for start in range(5)])


@pytest.mark.parametrize("reward", ["image", "latent"])
def test_each_of_dreamers_losses_trains_only_its_own_network(sim, reward):
    learner = built("dreamer", sim[0], **{"vision.size": 8, "train.horizon": 2, "train.reward": reward})[2]
    losses = learner.losses(batch(3, 8))
    for name, own in zip(("world", "actor", "value"), learner.parameter_groups(), strict=True):
        learner.zero_grad()
        losses[name].backward(retain_graph=True)
        reached = {weight for weight in learner.parameters() if weight.grad is not None}
        assert reached
        assert reached <= set(own["params"])


def test_dreamer_explores_only_in_practice(sim):
    spec, images = sim
    method, vision, learner = built("dreamer", spec, **{"vision.size": 8})

    def first(seed, practice):
        task = Task(images, 1, seed, practice=practice)
        return method.controller(vision, learner.network, Synergies.of(spec), method.settings.plan, task)(
            images
        )

    np.testing.assert_array_equal(first(0, False), first(1, False))
    assert np.abs(first(0, True) - first(0, False)).max() > 1
