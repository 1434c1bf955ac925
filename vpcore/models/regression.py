"""Regression from a picture to the action that led to it (section 4.1 of the paper)."""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from vpcore.models.layers import ACTIVATIONS, Activation, make_encoder, mlp
from vpcore.models.rssm import Gaussian
from vpcore.models.squashed import before_squashing
from vpcore.models.vision import Vision
from vpcore.settings import Settings


class RegressionSettings(Settings):
    embedding: PositiveInt = 256
    hidden: PositiveInt = 256
    """Width of the two dense layers."""
    filters: PositiveInt = 4
    """With `vision.kind=pixels`, multiplies the paper's numbers of filters."""
    activation: Activation = "silu"
    span: float = Field(1.25, ge=1)
    """Actions are this x tanh. Above 1, those at the ends of the range are not infinitely far before it."""


class Regression(nn.Module):
    """A normal distribution whose samples, squashed by tanh, are actions."""

    def __init__(self, vision: Vision, actions: int, settings: RegressionSettings) -> None:
        super().__init__()
        self._span, hidden = settings.span, settings.hidden
        self.encoder = nn.Sequential(
            make_encoder(vision, settings.embedding, settings.filters), ACTIVATIONS[settings.activation]()
        )
        self.head = mlp(settings.embedding, hidden, hidden, 2 * actions, activation=settings.activation)

    def forward(self, frames: Tensor) -> Gaussian:
        """Before squashing; (..., actions)."""
        return before_squashing(self.head(self.encoder(frames)))

    def action(self, frames: Tensor) -> Tensor:
        return self.squash(self(frames).mean)

    def squash(self, values: Tensor) -> Tensor:
        return self._span * torch.tanh(values)

    def unsquash(self, actions: Tensor) -> Tensor:
        return torch.atanh((actions / self._span).clamp(-0.999, 0.999))
