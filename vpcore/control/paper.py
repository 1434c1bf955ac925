"""The paper's controller (section 1.2): MPPI with momentum, on where the hand will be at the horizon."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import pad

from vpcore.control.controller import Task
from vpcore.data.arrays import Array, Images
from vpcore.data.synergies import Synergies
from vpcore.models.rssm import Rssm, State
from vpcore.models.vision import Vision
from vpcore.planning.mppi import MppiSettings, mppi


class PaperPlanning(MppiSettings):
    cost: Literal["image", "latent"] = "image"
    """The distance from the goal of the decoded picture, or as printed, of the latent state."""
    sampled: bool = False
    """Whether imagined states are drawn from the prior, as printed, or are its mean."""


class PaperController:
    """The goal's state is the posterior mean of its picture, seen as the first frame of an episode."""

    @torch.inference_mode()
    def __init__(
        self, vision: Vision, network: Rssm, synergies: Synergies, settings: PaperPlanning, task: Task
    ) -> None:
        self._vision, self._network, self._synergies, self._settings = vision, network, synergies, settings
        self._steps_left = task.steps
        self._state = network.initial(1)
        self._action = self._state.action
        self._plan = self._velocity = self._action[:, :0]
        self._generator = torch.Generator(self._action.device).manual_seed(task.seed)
        self._goal = vision.goal(task.goal).frame().to(self._action)
        if settings.cost == "latent":
            self._goal = self._compared(network.observe(self._state, self._action, self._goal))

    @torch.inference_mode()
    def __call__(self, images: Images) -> Array:
        frame = self._vision.frames(self._vision.look(images)).to(self._action)
        self._state = self._network.observe(self._state, self._action, frame)
        horizon, reach = min(self._settings.horizon, self._steps_left), self._network.actuation.used
        start, velocity = (
            pad(old, (0, 0, 0, horizon - old.shape[1])) for old in (self._plan, self._velocity)
        )
        plan, velocity, _ = mppi(
            self._cost, start, (-reach, reach), self._settings, self._generator, velocity
        )
        self._action, self._plan, self._velocity = plan[:, :1], plan[:, 1:], velocity[:, 1:]
        self._steps_left -= 1
        return self._synergies.decode(self._network.actuation.flat(self._action)[0].cpu().numpy())

    def _cost(self, plans: Tensor) -> Tensor:
        state = self._state.repeat(plans.shape[1])
        for action in plans.unbind(2):
            noise = None
            if self._settings.sampled:
                noise = torch.randn(state.stochastic.shape, generator=self._generator, device=plans.device)
            state = self._network.imagine(state, action, noise)
        distances: Tensor = (self._compared(state) - self._goal).flatten(1).norm(dim=1)
        return distances.expand(len(plans), -1)

    def _compared(self, state: State) -> Tensor:
        """What the cost compares with the goal's, (samples, ...)."""
        if self._settings.cost == "latent":
            return torch.cat([state.deterministic, state.stochastic], -1).transpose(0, 1)
        return self._network.decode(state.deterministic, state.stochastic)
