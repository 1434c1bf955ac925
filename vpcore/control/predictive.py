"""Planning in the world model, anew at every step."""

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat
from torch import Tensor

from vpcore.control.controller import Task
from vpcore.data.arrays import Array, Images
from vpcore.data.synergies import Synergies
from vpcore.models.decoders import CodeDecoder
from vpcore.models.device import cpu_threads
from vpcore.models.rssm import Rssm
from vpcore.models.vision import Vision
from vpcore.planning.gauss_newton import gauss_newton_step
from vpcore.planning.mppi import MppiSettings, mppi

DETOUR_SAMPLES = 256
STEPS_AFTER_DETOUR = 4
"""A detour leads away from the goal, so it is taken only with this many steps left to come back."""
PROGRESS = 0.8
"""A step makes progress if it shrinks the distance to the goal to this share."""


class PredictiveSettings(MppiSettings):
    refinements: NonNegativeInt = 1
    """Gauss-Newton steps on all fingers together, after MPPI."""
    correction: float = Field(0.4, ge=0, le=1)
    """Weight of the newest error in the running mean that is added to each prediction."""
    detail: NonNegativeFloat = 0.4
    """The cost divides each component of the code by its deviation to this power."""
    reach: float = Field(1.1, gt=0, le=1.5)
    """Actions may go this far, since backlash can put a goal just past the typical postures."""
    stuck: PositiveFloat = 1.4
    """Fingers block each other if the hand stalls this many typical prediction errors from the goal."""


class PredictiveController:
    """Brings the predicted image code as near to the goal's as it can."""

    def __init__(
        self, vision: Vision, network: Rssm, synergies: Synergies, settings: PredictiveSettings, task: Task
    ) -> None:
        self._vision, self._network, self._synergies, self._settings = vision, network, synergies, settings
        self._goal, self._steps_left = vision.goal(task.goal), task.steps
        self._state = network.initial(1)
        self._action = self._state.action
        self._device = self._action.device
        self._generator = torch.Generator(self._device).manual_seed(task.seed)
        self._weights = vision.emphasis(settings.detail).to(self._device)
        self._reach = settings.reach * network.actuation.used.repeat(1, settings.horizon, 1)
        self._begin_approach()

    def _begin_approach(self) -> None:
        self._plan: Tensor | None = None
        self._expected: Tensor | None = None
        self._bias = torch.zeros(1, *self._vision.shape, device=self._device)
        self._distances: list[float] = []

    @torch.inference_mode()
    @cpu_threads(1)
    def __call__(self, images: Images) -> Array:
        network, grid = self._network, self._vision.look(images)
        frame, goal = self._vision.frames(grid).to(self._device), self._goal.frame(grid).to(self._device)
        self._state = network.observe(self._state, self._action, frame)
        self._distances.append(float((frame - goal).norm()))
        self._steps_left -= 1
        if self._is_stuck():
            self._action = self._detour(goal)
            self._begin_approach()
        else:
            self._action = self._approach(frame, goal)
        return self._synergies.decode(network.actuation.flat(self._action)[0].cpu().numpy())

    def _approach(self, frame: Tensor, goal: Tensor) -> Tensor:
        network = self._network
        if self._plan is None or self._expected is None:
            start = network.guess(network.embed(goal)).expand_as(self._reach)
        else:
            start = torch.cat([self._plan[:, 1:], self._plan[:, -1:]], 1)
            self._bias = self._bias.lerp(frame - self._expected, self._settings.correction)
        self._plan = self._search(start, goal - self._bias)
        action = self._plan[:, :1]
        self._expected = network.decoder(network.imagine(self._state, action).stochastic)
        return action

    def _search(self, start: Tensor, target: Tensor) -> Tensor:
        """The plan (fingers, horizon, actions) whose predicted frames lie nearest to `target`."""
        decoder, reach = self._network.decoder, self._reach
        assert isinstance(decoder, CodeDecoder)

        def cost(plans: Tensor) -> Tensor:
            frames = torch.stack([decoder.one_finger_at_a_time(state) for state in self._imagine(plans)])
            distances: Tensor = ((frames - target) * self._weights).norm(dim=-1)
            return distances.mean(0)

        def residuals(points: Tensor) -> Tensor:
            plans = points.reshape(-1, *start.shape).transpose(0, 1)
            return torch.cat([(decoder(state) - target) * self._weights for state in self._imagine(plans)], 1)

        point = mppi(cost, start, (-reach, reach), self._settings, self._generator).actions.flatten()
        for _ in range(self._settings.refinements):
            point = gauss_newton_step(residuals, point, (-reach.flatten(), reach.flatten()))
        return point.reshape(start.shape)

    def _is_stuck(self) -> bool:
        if (
            self._network.actuation.fingers == 1
            or self._steps_left < STEPS_AFTER_DETOUR
            or len(self._distances) < 3
        ):
            return False
        before, now = self._distances[-2:]
        return now > max(PROGRESS * before, self._settings.stuck * float(self._network.typical_error))

    def _detour(self, goal: Tensor) -> Tensor:
        """Move some fingers out of the way: the choice after which the model expects to come nearest."""
        network = self._network
        aim = network.guess(network.embed(goal)).clamp(-1, 1).expand(-1, DETOUR_SAMPLES, -1)
        away, choice = torch.rand(2, *aim.shape, generator=self._generator, device=self._device)
        detours = torch.where(choice[..., :1] < 0.5, 2 * away - 1, aim)
        plans = torch.stack([detours, aim], 2) * network.actuation.used[:, None]
        misses = (network.decoder(self._imagine(plans)[-1]) - goal).norm(dim=-1)
        return plans[:, misses.nan_to_num(torch.inf).argmin(), :1]

    def _imagine(self, plans: Tensor) -> list[Tensor]:
        """The stochastic state at each step of plans (fingers, samples, horizon, actions)."""
        state, path = self._state.repeat(plans.shape[1]), []
        for action in plans.unbind(2):
            state = self._network.imagine(state, action)
            path.append(state.stochastic)
        return path
