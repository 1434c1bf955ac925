import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vpcore.planning.gauss_newton import gauss_newton_step
from vpcore.planning.mppi import MppiSettings, mppi, weights

WIDE = (torch.tensor(-1.0), torch.tensor(1.0))


def generator(seed=0):
    return torch.Generator().manual_seed(seed)


@given(st.integers(0, 999), st.floats(-100, 100), st.floats(0.1, 100))
def test_weights_sum_to_one_and_ignore_the_costs_origin_and_unit(seed, shift, scale):
    costs = torch.rand(3, 20, generator=generator(seed), dtype=torch.float64)
    plain = weights(costs, MppiSettings(temperature=0.3))
    torch.testing.assert_close(plain.sum(1), torch.ones(3, dtype=torch.float64))
    torch.testing.assert_close(weights(costs * scale + shift, MppiSettings(temperature=0.3)), plain)
    assert (plain.argmax(1) == costs.argmin(1)).all()


def test_costs_that_are_not_finite_get_no_weight():
    costs = torch.tensor([[torch.nan, 5, -torch.inf, 5], [torch.nan, torch.inf, torch.nan, torch.nan]])
    assert weights(costs, MppiSettings()).tolist() == [[0, 0.5, 0, 0.5], [1, 0, 0, 0]]


def test_each_group_finds_its_own_minimum_within_uneven_bounds():
    goals = torch.tensor([[0.5, -0.2], [-0.4, 3.0]])[:, None, None]
    low, high, seen = torch.tensor([-0.5, -0.3]), torch.tensor([0.9, 0.6]), []

    def cost(samples):
        seen.append(samples)
        return (samples - goals).norm(dim=-1).sum(-1)

    plan = mppi(cost, torch.zeros(2, 1, 2), (low, high), MppiSettings(iterations=6), generator())
    torch.testing.assert_close(
        plan.actions[:, 0], torch.tensor([[0.5, -0.2], [-0.4, 0.6]]), atol=0.02, rtol=0
    )
    assert all(((samples >= low) & (samples <= high)).all() for samples in seen)


def test_a_plan_survives_costs_that_are_all_nan_and_counts_them():
    start = torch.full((1, 2, 3), 0.25)
    plan = mppi(
        lambda s: s.sum((2, 3)) * torch.nan, start, WIDE, MppiSettings(iterations=2, samples=5), generator()
    )
    assert torch.equal(plan.actions, start)
    assert plan.discarded == 10


def test_plans_repeat_whatever_else_draws_random_numbers():
    def plan():
        torch.rand(7)
        return mppi(
            lambda s: s.square().sum((2, 3)), torch.ones(1, 1, 3), WIDE, MppiSettings(), generator()
        ).actions

    assert torch.equal(plan(), plan())


def test_gauss_newton_solves_a_linear_problem_and_slides_along_a_bound():
    mix = torch.tensor([[1.0, 1.0], [1.0, 0.0]])

    def step(target, point):
        return gauss_newton_step(
            lambda points: points @ mix - torch.tensor(target), torch.tensor(point), WIDE
        ).tolist()

    assert step([0.1, 0.5], [0.0, 0.0]) == pytest.approx([0.5, -0.4], abs=2e-3)
    assert step([1.5, 3.0], [1.0, 0.0]) == pytest.approx([1.0, 0.5], abs=2e-3)


@given(st.integers(0, 999))
def test_gauss_newton_never_makes_things_worse(seed):
    def residuals(points):
        return torch.sin(9 * points).log()  # NaN over half its domain

    start = 0.02 + 0.3 * torch.rand(4, generator=generator(seed))
    assert residuals(gauss_newton_step(residuals, start, WIDE)).norm() <= residuals(start).norm() + 1e-6
