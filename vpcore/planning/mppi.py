"""Model predictive path integral (Algorithm 1 of the paper), for several groups of actions at once.

Each group, such as a finger, is weighed by its own costs. Samples then search spaces of 3 dimensions side
by side, where one space of 15 would need far more of them. With one group this is the plain algorithm.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from vpcore.errors import VpError
from vpcore.settings import Settings

Cost = Callable[[Tensor], Tensor]
"""From action sequences (groups, samples, horizon, actions) to their costs (groups, samples).

Sample 0 has no noise: it is the plan that the other groups are taken to follow.
"""
Bounds = tuple[Tensor, Tensor]


class MppiSettings(Settings):
    iterations: NonNegativeInt = 4
    samples: int = Field(96, ge=2)
    horizon: PositiveInt = 1
    deviation: PositiveFloat = 0.8
    """Of the widest noise in the first iteration, where actions span [-1, 1]."""
    narrowest: float = Field(0.05, gt=0, le=1)
    """The samples' deviations run from the widest down to this share of it."""
    shrink: float = Field(0.45, gt=0, le=1)
    """All deviations are multiplied by this after each iteration."""
    temperature: PositiveFloat = 0.02
    relative: bool = True
    """Whether the temperature is a share of the costs' spread, or in the costs' own unit."""
    momentum: float = Field(0, ge=0, lt=1)
    """Nesterov's."""


class Plan(NamedTuple):
    actions: Tensor
    """(groups, horizon, actions)"""
    velocity: Tensor
    """The last iteration's change of the actions, which momentum carries on."""
    discarded: Tensor
    """How many samples had a cost that was not finite."""


def mppi(
    cost: Cost,
    start: Tensor,
    bounds: Bounds,
    settings: MppiSettings,
    generator: torch.Generator,
    velocity: Tensor | None = None,
) -> Plan:
    """Improve the sequences `start` (groups, horizon, actions), keeping every sample within `bounds`."""
    low, high = (bound.expand_as(start)[:, None] for bound in bounds)
    actions, discarded = start[:, None].clamp(low, high), start.new_zeros((), dtype=torch.long)
    velocity = torch.zeros_like(actions) if velocity is None else velocity[:, None]
    ranks = torch.linspace(0, 1, settings.samples, device=start.device)[:, None, None]
    deviations = settings.deviation * settings.narrowest**ranks * (ranks > 0)
    shape = (len(start), settings.samples, *start.shape[1:])
    for _ in range(settings.iterations):
        noise = torch.randn(shape, generator=generator, device=start.device)
        samples = torch.addcmul(actions.add(velocity, alpha=settings.momentum), noise, deviations).clamp(
            low, high
        )
        costs = cost(samples)
        discarded = discarded + (~costs.isfinite()).sum()
        mean = (weights(costs, settings)[..., None, None] * samples).sum(1, keepdim=True)
        actions, velocity, deviations = mean, mean - actions, deviations * settings.shrink
    return Plan(actions.clamp(low, high)[:, 0], velocity[:, 0], discarded)


def require_costs(plan: Plan, settings: MppiSettings) -> None:
    """A plan that no cost has guided is only its start, and would pass for a poor model's."""
    if 0 < len(plan.actions) * settings.iterations * settings.samples == plan.discarded:
        raise VpError(
            "The planner got no finite cost for any action. Look for NaN or infinity in the model's "
            "predictions, and in what plan.cost returns."
        )


def weights(costs: Tensor, settings: MppiSettings) -> Tensor:
    """Each row sums to one, whatever the costs' origin.

    A cost that is not finite gets no weight; a row with no finite cost keeps its sample 0.
    """
    finite = costs.isfinite()
    finite[:, 0] |= ~finite.any(1)
    costs = costs.nan_to_num(0, 0, 0)
    excess = (costs - costs.where(finite, torch.inf).amin(1, keepdim=True)) * finite
    unit = (
        excess.sum(1, keepdim=True) / finite.sum(1, keepdim=True)
        if settings.relative
        else excess.new_ones(())
    )
    return torch.softmax(
        (-excess / (settings.temperature * unit).clamp(min=1e-20)).where(finite, -torch.inf), 1
    )
