"""The regression baselines: one look at the goal, and optionally visual feedback after it."""

import torch
from pydantic import Field
from torch import Tensor

from vpcore.control.controller import Task
from vpcore.data.arrays import Array, Images
from vpcore.data.synergies import Synergies
from vpcore.models.device import cpu_threads
from vpcore.models.regression import Regression
from vpcore.models.vision import Vision
from vpcore.settings import Settings


class ServoSettings(Settings):
    gain: float = Field(0.7, ge=0, le=2)
    """Each step adds this x (the goal's regressed action - the present picture's) to the last action."""
    decay: float = Field(1.0, gt=0, le=1)
    """The gain is multiplied by this after each step."""
    reach: float = Field(1.1, gt=0, le=1.5)
    """Actions may go this far."""


class Servo:
    """With a gain of 0 it never looks at the hand, which is the paper's regression."""

    def __init__(
        self, vision: Vision, network: Regression, synergies: Synergies, settings: ServoSettings, task: Task
    ) -> None:
        self._vision, self._network, self._synergies, self._settings = vision, network, synergies, settings
        self._device = next(network.parameters()).device
        self._goal = vision.goal(task.goal)
        self._gain = settings.gain
        self._action: Tensor | None = None

    @torch.inference_mode()
    @cpu_threads(1)
    def __call__(self, images: Images) -> Array:
        if self._action is None:
            self._action = self._regress(self._goal.frame())
        elif self._gain:
            grid = self._vision.look(images)
            wanted, present = self._regress(torch.cat([self._goal.frame(grid), self._vision.frames(grid)]))
            self._action = self._action + self._gain * (wanted - present)
            self._gain *= self._settings.decay
        self._action = self._action.clamp(-self._settings.reach, self._settings.reach)
        return self._synergies.decode(self._action[0].numpy())

    def _regress(self, frames: Tensor) -> Tensor:
        return self._network.action(frames.to(self._device, torch.float32)).cpu()
