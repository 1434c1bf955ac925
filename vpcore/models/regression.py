"""Regression from a picture to the action that led to it (section 4.1 of the paper)."""

import math

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import softplus

from vpcore.models.layers import make_encoder, mlp
from vpcore.models.vision import Vision
from vpcore.settings import Settings

MEAN_BOUND = 5.0
INITIAL_DEVIATION = 5.0
MIN_DEVIATION = 1e-4
REACH = 1.25
"""Actions are this x tanh, so that those at the ends of the range are not infinitely far before it."""


class RegressionSettings(Settings):
    embedding: PositiveInt = 256
    hidden: PositiveInt = 256
    """Width of the two dense layers."""
    filters: PositiveInt = 4
    """With `vision.kind=pixels`, multiplies the paper's numbers of filters."""


class Regression(nn.Module):
    """A normal distribution whose samples, squashed by tanh, are actions."""

    def __init__(self, vision: Vision, actions: int, settings: RegressionSettings) -> None:
        super().__init__()
        self.encoder = nn.Sequential(make_encoder(vision, settings.embedding, settings.filters), nn.SiLU())
        self.head = mlp(settings.embedding, settings.hidden, settings.hidden, 2 * actions)

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """The mean (Eq. 4) and deviation (Eq. 5) before squashing, each (..., actions)."""
        mean, deviation = self.head(self.encoder(frames)).chunk(2, -1)
        return (
            MEAN_BOUND * torch.tanh(mean / MEAN_BOUND),
            softplus(deviation + math.log(math.expm1(INITIAL_DEVIATION))) + MIN_DEVIATION,
        )

    def action(self, frames: Tensor) -> Tensor:
        return self.squash(self(frames)[0])

    @staticmethod
    def squash(values: Tensor) -> Tensor:
        return REACH * torch.tanh(values)

    @staticmethod
    def unsquash(actions: Tensor) -> Tensor:
        return torch.atanh((actions / REACH).clamp(-0.999, 0.999))
