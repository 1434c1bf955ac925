"""Planning in the world model, anew at every step."""

import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor

from vpcore.control.controller import Task
from vpcore.data.arrays import Array, Images
from vpcore.data.synergies import Synergies
from vpcore.models.device import cpu_threads
from vpcore.models.rssm import Rssm
from vpcore.models.vision import Vision
from vpcore.planning.gauss_newton import gauss_newton_step
from vpcore.planning.mppi import MppiSettings, mppi


class PredictiveSettings(MppiSettings):
    refinements: NonNegativeInt = 1
    """Gauss-Newton steps on all fingers together, after MPPI."""
    correction: float = Field(0.5, ge=0, le=1)
    """Weight of the newest error in the running mean that is added to each prediction."""
    detail: float = Field(0.4, ge=0)
    """The cost divides each component of the code by its deviation to this power."""
    reach: float = Field(1.1, gt=0, le=1.5)
    """Actions may go this far, since backlash can put a goal just past the typical postures."""
    stuck: float = Field(0.3, gt=0)
    """The hand is stuck when it stays this far from the goal, as a share of the code's spread."""
    mode: int = 0


class PredictiveController:
    """Brings the predicted image code as near to the goal's as it can."""

    def __init__(
        self, vision: Vision, network: Rssm, synergies: Synergies, settings: PredictiveSettings, task: Task
    ) -> None:
        self._vision, self._network, self._synergies, self._settings = vision, network, synergies, settings
        self._goal = vision.goal(task.goal)
        self._state = network.initial(1)
        self._action = self._state.action
        self._device = device = self._action.device
        self._generator = torch.Generator(device).manual_seed(task.seed)
        self._weights = vision.emphasis(settings.detail).to(device)
        self._reach = settings.reach * network.actuation.placement.sum(1, keepdim=True).repeat(
            1, settings.horizon, 1
        )
        self._plan: Tensor | None = None
        self._distances: list[float] = []
        self._expected: Tensor | None = None
        self._bias = torch.zeros(1, *vision.shape, device=device)

    @torch.inference_mode()
    @cpu_threads(1)
    def __call__(self, images: Images) -> Array:
        network, grid = self._network, self._vision.look(images)
        frame, goal = self._vision.frames(grid).to(self._device), self._goal.frame(grid).to(self._device)
        self._state = network.observe(self._state, self._action, frame)
        if self._expected is not None:
            self._bias = self._bias.lerp(frame - self._expected, self._settings.correction)
        if self._plan is None:
            start = network.guess(network.embed(goal)).expand_as(self._reach)
        else:
            start = torch.cat([self._plan[:, 1:], self._plan[:, -1:]], 1)
        self._distances.append(float((frame - goal).square().mean().sqrt()))
        if self._is_stuck():
            self._action = self._detour(goal)
            self._plan, self._expected, self._distances = None, None, []
            self._bias = torch.zeros_like(self._bias)
            return self._synergies.decode(network.actuation.flat(self._action)[0].cpu().numpy())
        self._plan = self._search(start, goal - self._bias)
        self._action = self._plan[:, :1]
        self._expected = network.decoder(network.imagine(self._state, self._action).stochastic)
        return self._synergies.decode(network.actuation.flat(self._action)[0].cpu().numpy())

    def _is_stuck(self) -> bool:
        d = self._distances
        return len(d) > 2 and d[-1] > self._settings.stuck and d[-1] > 0.8 * d[-2]

    def _detour(self, goal: Tensor) -> Tensor:
        network, n = self._network, 256
        aim = network.guess(network.embed(goal)).clamp(-1, 1)
        rand = lambda *shape: torch.rand(*shape, generator=self._generator, device=self._device)
        F, _, A = aim.shape
        away = (2 * rand(F, n, A) - 1) * self._reach[:, :1].sign()
        first = torch.where(rand(F, n, 1) < 0.5, away, aim)
        plans = torch.stack([first, aim.expand_as(first)], 2)
        costs = (network.decoder(self._imagine(plans)[-1]) - goal).norm(dim=-1)
        return first[:, costs.argmin(), None] if self._settings.mode == 0 else away[:, :1]

    def _search(self, start: Tensor, target: Tensor) -> Tensor:
        """The plan (fingers, horizon, actions) whose predicted frames lie nearest to `target`."""
        decoder, reach = self._network.decoder, self._reach

        def cost(plans: Tensor) -> Tensor:
            misses = [
                (decoder.one_finger_at_a_time(state) - target) * self._weights
                for state in self._imagine(plans)
            ]
            return torch.stack([miss.norm(dim=-1) for miss in misses]).mean(0)

        def residuals(points: Tensor) -> Tensor:
            plans = points.reshape(-1, *start.shape).transpose(0, 1)
            return torch.cat([(decoder(state) - target) * self._weights for state in self._imagine(plans)], 1)

        point = mppi(cost, start, (-reach, reach), self._settings, self._generator).actions.flatten()
        for _ in range(self._settings.refinements):
            point = gauss_newton_step(residuals, point, (-reach.flatten(), reach.flatten()))
        return point.reshape(start.shape)

    def _imagine(self, plans: Tensor) -> list[Tensor]:
        """The stochastic state at each step of plans (fingers, samples, horizon, actions)."""
        state, path = self._state.repeat(plans.shape[1]), []
        for action in plans.unbind(2):
            state = self._network.imagine(state, action)
            path.append(state.stochastic)
        return path
