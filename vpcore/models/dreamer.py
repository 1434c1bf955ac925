"""Goal-conditioned Dreamer's networks (section 4.4 of the paper): an RSSM with an actor and a value."""

import torch
from pydantic import PositiveInt
from torch import Tensor

from vpcore.data.spec import HandSpec
from vpcore.data.synergies import Synergies
from vpcore.models.layers import mlp
from vpcore.models.rssm import Gaussian, Rssm, RssmSettings
from vpcore.models.squashed import before_squashing
from vpcore.models.vision import Vision

ACTOR_LAYERS, VALUE_LAYERS = 4, 3


class DreamerSettings(RssmSettings):
    units: PositiveInt = 400
    """Width of the actor's and the value's layers."""


class Dreamer(Rssm):
    """Both take the present latent state and the goal's, (..., size) each."""

    def __init__(
        self, vision: Vision, hand: HandSpec, synergies: Synergies, settings: DreamerSettings
    ) -> None:
        super().__init__(vision, hand, synergies, settings)
        inputs, units = 2 * self.actuation.fingers * sum(self._sizes[:2]), [settings.units]
        self.actor = mlp(inputs, *units * ACTOR_LAYERS, 2 * synergies.size, activation=settings.activation)
        self.critic = mlp(inputs, *units * VALUE_LAYERS, 1, activation=settings.activation)

    def policy(self, latent: Tensor, goal: Tensor) -> Gaussian:
        """An action is the tanh of a sample."""
        return before_squashing(self.actor(torch.cat([latent, goal], -1)))

    def value(self, latent: Tensor, goal: Tensor) -> Tensor:
        values: Tensor = self.critic(torch.cat([latent, goal.expand_as(latent)], -1))
        return values[..., 0]
