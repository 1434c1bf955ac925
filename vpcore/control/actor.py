"""Dreamer's controller: no search, just the actor's answer to the present state and the goal's."""

import torch
from pydantic import NonNegativeFloat

from vpcore.control.belief import Belief
from vpcore.control.controller import Task
from vpcore.data.arrays import Array, Images
from vpcore.data.synergies import Synergies
from vpcore.models.dreamer import Dreamer
from vpcore.models.vision import Vision
from vpcore.models.world import FlatRssm
from vpcore.settings import Settings


class ActorSettings(Settings):
    exploration: NonNegativeFloat = 0.3
    """Deviation of the noise that is added to the actions in practice, and only there."""


class Actor:
    def __init__(
        self, vision: Vision, network: Dreamer, synergies: Synergies, settings: ActorSettings, task: Task
    ) -> None:
        self._network, self._world, self._synergies = network, FlatRssm(network), synergies
        self._belief = Belief(vision, self._world, task)
        self._noise = settings.exploration if task.practice else 0
        self._generator = torch.Generator().manual_seed(task.seed)
        self._action = torch.zeros(1, synergies.size)

    @torch.inference_mode()
    def __call__(self, images: Images) -> Array:
        world = self._world
        state, goal = self._belief.update(images, self._action.to(self._belief.device))
        action = torch.tanh(
            self._network.policy(world.latent(state), world.latent(world.encode(goal))).mean
        ).cpu()
        self._action = (action + self._noise * torch.randn(action.shape, generator=self._generator)).clamp(
            -1, 1
        )
        return self._synergies.decode(self._action[0].numpy())
