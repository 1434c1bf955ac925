"""Damped Gauss-Newton steps, which finish what sampling has begun."""

from collections.abc import Callable

import torch
from torch import Tensor

from vpcore.planning.mppi import Bounds

Residuals = Callable[[Tensor], Tensor]
"""From candidates (n, size) to their residuals (n, m)."""

DAMPINGS = (1e-4, 3e-3, 0.03, 0.2, 1.0, 5.0)
"""As shares of the mean curvature. All are tried in one batch."""


def gauss_newton_step(residuals: Residuals, point: Tensor, bounds: Bounds, nudge: float = 2e-3) -> Tensor:
    """A point (size,) within the bounds whose residual is no longer than `point`'s.

    Slopes are differences over `nudge`, so `residuals` need not be differentiable code.
    """
    identity = torch.eye(len(point), device=point.device)
    values = residuals(torch.cat([point[None], point + nudge * identity]))
    here, slopes = values[0], (values[1:] - values[0]) / nudge
    # An action that is pressed against its bound cannot help, so the others must not count on it.
    gradient = slopes @ here
    pinned = ((point <= bounds[0]) & (gradient >= 0)) | ((point >= bounds[1]) & (gradient <= 0))
    slopes = slopes * ~pinned[:, None]
    curvature = slopes @ slopes.T
    ridges = (curvature.diagonal().mean() + 1e-20) * point.new_tensor(DAMPINGS)[:, None, None] * identity
    moves = torch.linalg.solve_ex(curvature + ridges, -(slopes @ here).expand(len(DAMPINGS), -1)[..., None])[
        0
    ]
    tried = (point + moves[..., 0].nan_to_num()).clamp(*bounds)
    lengths = torch.cat([here[None], residuals(tried)]).norm(dim=1).nan_to_num(torch.inf)
    return torch.cat([point[None], tried])[lengths.argmin()]
