"""Planning in the world model, anew at every step."""

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat
from torch import Tensor

from vpcore.control.controller import Task
from vpcore.control.search import Search, SearchSettings
from vpcore.data.arrays import Array, Images
from vpcore.data.synergies import Synergies
from vpcore.models.rssm import Rssm
from vpcore.models.vision import ImageCode

STEPS_AFTER_STALL = 3
"""A detour from near the goal needs this many steps to come as near again. From far, one will do."""
PROGRESS = 0.7
"""A step makes progress if it shrinks the distance to the goal to this share."""
FAR = 0.65
"""As a share of the code's spread. Even a poor model's approach ends nearer, unless it is blocked."""
FEWEST_RUN_UPS = 3
"""The first ones end further from the goal than small corrections would."""
RUN_UP_CORRECTION = 0.7
"""Takes the place of `correction`: a move that is repeated repeats its error."""
HISTORY_LEFT = 0.09
"""Run-ups serve a hand if where one ends depends on the history by under this share of its length."""


class PredictiveSettings(SearchSettings):
    correction: float = Field(0.4, ge=0, le=1)
    """Weight of the newest error in the running mean that is added to each prediction."""
    adaptation: float = Field(0.7, ge=0, le=1)
    """The share of an unusual prediction error that is put down to an offset of the actions: a stretch."""
    stuck: PositiveFloat = 2
    """Fingers block each other if the hand stalls this many typical prediction errors from the goal."""
    blocked: PositiveFloat = 4
    """They also do if an approach ends this many from it."""
    run_ups: NonNegativeInt = 5
    """How often, at the end of an episode, the hand backs off to approach again from one same place."""
    run_up: PositiveFloat = 0.35
    """How far it backs off, where actions span [-1, 1]."""


class PredictiveController:
    """Brings the predicted image code as near to the goal's as it can.

    Each move is an approach to the goal, a detour round another finger, or the backing off for a run-up.
    """

    def __init__(
        self, vision: ImageCode, network: Rssm, synergies: Synergies, settings: PredictiveSettings, task: Task
    ) -> None:
        self._vision, self._network, self._synergies, self._settings = vision, network, synergies, settings
        self._goal, self._steps_left = vision.goal(task.goal), task.steps
        self._search, self._typical = (
            Search(network, vision, settings, task.seed),
            float(network.typical_error),
        )
        self._state = network.initial(1)
        self._action = self._offset = self._state.action
        """The model's action is the one that is sent, plus the offset."""
        self._way = settings.run_up * network.actuation.stroke
        self._run_ups = settings.run_ups if self._search.history_left(self._way) < HISTORY_LEFT else 0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._approached = False
        self._plan: Tensor | None = None
        """Of the last approach, in actions as they are sent."""
        self._behind: Tensor | None = None
        """The action, as it is sent, that run-ups start from."""
        self._bias, self._correction = (
            self._action.new_zeros(1, *self._vision.shape),
            self._settings.correction,
        )
        self._distances: list[float] = []
        """From the goal, after each approach."""

    @torch.inference_mode()
    def __call__(self, images: Images) -> Array:
        grid, device = self._vision.look(images), self._action.device
        frame, goal = self._vision.frames(grid).to(device), self._goal.frame(grid).to(device)
        if self._approached:
            self._bias = self._bias.lerp(self._surprise(frame), self._correction)
            self._correction = self._settings.correction if self._behind is None else RUN_UP_CORRECTION
            self._distances.append(float((frame - goal).norm()))
        elif self._behind is not None and not self._distances:
            self._surprise(frame)  # a stretch is then known before the first approach
        self._state = self._network.observe(self._state, self._action, frame)
        self._steps_left -= 1
        if self._approached and self._is_stuck():
            self._detour(goal)
        elif self._is_time_to_back_off():
            self._back_off(goal)
        else:
            self._approach(goal)
        sent = self._network.actuation.flat(self._action - self._offset)
        return self._synergies.decode(sent[0].cpu().numpy())

    def _approach(self, goal: Tensor) -> None:
        if self._plan is None:
            start = self._network.guess(self._network.embed(goal)).expand(-1, self._settings.horizon, -1)
        else:
            start = torch.cat([self._plan[:, 1:], self._plan[:, -1:]], 1) + self._offset
        repeated = self._behind is not None and bool(self._distances)
        plan = self._search.approach(self._state, start, goal - self._bias, self._offset, repeated)
        self._plan, self._action, self._approached = plan - self._offset, plan[:, :1], True

    def _back_off(self, goal: Tensor) -> None:
        """Backlash and friction swallow small corrections. Long moves from one place can be aimed."""
        if self._behind is None:
            if self._plan is None:
                self._approach(goal)  # only to know where the run-up must lead
            aim, way, reach = self._action - self._offset, self._way, self._settings.reach
            inwards = torch.where((aim * way).sum(-1, keepdim=True) > 0, -way, way)
            self._behind = (aim + inwards).clamp(-reach, reach)
            self._correction = 1  # the errors of other moves say little about these
        self._action, self._approached = self._behind + self._offset, False

    def _detour(self, goal: Tensor) -> None:
        self._shift(-self._offset)  # it was a finger in the way, and no stretch
        self._action = self._search.detour(self._state, goal)
        self._run_ups = 0  # the fingers would get in each other's way again
        self._start_afresh()

    def _surprise(self, frame: Tensor) -> Tensor:
        """The last move's prediction error, less what the offset can explain, which is adapted to it."""
        network, expected = self._network, self._predict()
        if (miss := float((frame - expected).norm())) <= self._typical:
            return frame - expected
        # The guessing head tells which other action would have led to this frame.
        seen, meant = network.guess(network.embed(torch.cat([frame, expected]))).split(1, 1)
        share = self._settings.adaptation * (1 - (self._typical / miss) ** 2)
        self._shift(share * (seen - meant) * network.actuation.used)
        return frame - self._predict()

    def _shift(self, change: Tensor) -> None:
        """Change the offset, and with it what the model takes the last two actions to have been."""
        self._offset, self._action = self._offset + change, self._action + change
        self._state = self._state._replace(action=self._state.action + change)

    def _predict(self) -> Tensor:
        return self._network.decode(*self._network.imagine(self._state, self._action)[:2])

    def _is_stuck(self) -> bool:
        if self._network.actuation.fingers == 1 or self._steps_left < 1:
            return False
        *before, now = self._distances
        stalled = bool(before) and now > PROGRESS * before[-1] and self._steps_left >= STEPS_AFTER_STALL
        far = now > min(self._settings.blocked * self._typical, FAR * float(self._vision.deviation.norm()))
        return (stalled or far) and now > self._settings.stuck * self._typical

    def _is_time_to_back_off(self) -> bool:
        fitting, most = (self._steps_left + 1) / 2, self._run_ups
        if not fitting.is_integer():  # the last step must be an approach
            return False
        worthwhile = min(FEWEST_RUN_UPS, most) <= fitting <= most
        return worthwhile or self._behind is not None
