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


class OpenLoopSettings(Settings):
    reach: float = Field(1.1, gt=0, le=1.5)
    """Actions may go this far."""


class ServoSettings(OpenLoopSettings):
    gain: float = Field(0.7, ge=0, le=2)
    """Each step adds this x (the goal's regressed action - the present picture's) to the last action."""
    decay: float = Field(1.0, gt=0, le=1)
    """The gain is multiplied by this after each step."""


class OpenLoop:
    """The paper's regression: it holds the goal's regressed action, and never looks at the hand."""

    def __init__(
        self,
        vision: Vision,
        network: Regression,
        synergies: Synergies,
        settings: OpenLoopSettings,
        task: Task,
    ) -> None:
        self._vision, self._network, self._synergies, self._reach = vision, network, synergies, settings.reach
        self._device = next(network.parameters()).device
        self._goal = vision.goal(task.goal)
        self._action: Tensor | None = None

    @torch.inference_mode()
    @cpu_threads(1)
    def __call__(self, images: Images) -> Array:
        action = (
            self._regress(self._goal.frame()) if self._action is None else self._next(self._action, images)
        )
        self._action = action.clamp(-self._reach, self._reach)
        return self._synergies.decode(self._action[0].numpy())

    def _next(self, action: Tensor, images: Images) -> Tensor:
        return action

    def _regress(self, frames: Tensor) -> Tensor:
        return self._network.action(frames.to(self._device, torch.float32)).cpu()


class Servo(OpenLoop):
    def __init__(
        self, vision: Vision, network: Regression, synergies: Synergies, settings: ServoSettings, task: Task
    ) -> None:
        super().__init__(vision, network, synergies, settings, task)
        self._gain, self._decay = settings.gain, settings.decay

    def _next(self, action: Tensor, images: Images) -> Tensor:
        grid = self._vision.look(images)
        wanted, present = self._regress(
            torch.cat([self._goal.frame(grid), self._vision.frames(grid)])
        ).unbind()
        gain, self._gain = self._gain, self._gain * self._decay
        return action + gain * (wanted - present)
