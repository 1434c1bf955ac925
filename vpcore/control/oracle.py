"""A reference that no real controller can be: it searches in the simulator, for the true fingertips."""

from typing import Any

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from vpcore.control.controller import Task
from vpcore.data.arrays import Array, Images
from vpcore.data.spec import HandSpec
from vpcore.data.synergies import Synergies
from vpcore.errors import InputError
from vpcore.hands.opening import Hand
from vpcore.models.actuation import Actuation
from vpcore.planning.gauss_newton import gauss_newton_step
from vpcore.planning.mppi import MppiSettings, mppi
from vpcore.settings import Settings

NUDGES = (0.05, 0.02, 0.01, 0.004)
"""Of the Gauss-Newton steps in turn. The first spans a backlash, inside which every slope is 0."""
ACTION_PER_MM = 0.03
"""Roughly how far an action must change to move a fingertip by 1 mm; it sizes the search."""


class OracleSettings(Settings):
    iterations: PositiveInt = 3
    samples: int = Field(16, ge=2)
    tolerance: PositiveFloat = 0.1
    """The search stops within this many mm."""
    detours: NonNegativeInt = 4
    """How many random postures to try passing through, when the fingers block each other."""
    reach: float = Field(1.1, gt=0, le=1.5)


def check_searchable(hand: Hand) -> None:
    simulator = hand.env.unwrapped
    able = hand.simulated and hasattr(simulator, "snapshot") and hasattr(simulator, "restore")
    if not able or "fingertips" not in hand.env.reset(seed=0)[1]:
        raise InputError(
            f"Method 'oracle' cannot search in hand '{hand.spec.name}'. It needs a simulated hand that has "
            "snapshot() and restore(snapshot), and gives 'fingertips' in its info. Choose another method."
        )


class Oracle:
    def __init__(self, hand: HandSpec, synergies: Synergies, settings: OracleSettings, task: Task) -> None:
        assert task.privilege is not None
        self._simulator: Any = task.privilege.simulator
        self._goal = task.privilege.fingertips
        self._hand, self._synergies, self._settings = hand, synergies, settings
        self._layout = Actuation(hand, synergies, gaps=())
        self._generator = torch.Generator().manual_seed(task.seed)
        self._action = torch.zeros(synergies.size)
        self._queued: Tensor | None = None
        self._error = np.inf

    def __call__(self, images: Images) -> Array:
        here = self._simulator.snapshot()
        if self._queued is not None:
            self._action, self._queued = self._queued, None
        else:
            self._action, error = self._search(here, self._action)
            if error > max(0.7 * self._error, 10 * self._settings.tolerance):
                error = self._try_detours(here, error)
            self._error = error
        self._simulator.restore(here)
        return self._synergies.decode(self._action.numpy())

    def _try_detours(self, here: object, error: float) -> float:
        """Queue two moves, if that ends much nearer than one does."""
        straight = self._action
        for _ in range(self._settings.detours):
            detour = 2 * torch.rand(straight.shape, generator=self._generator) - 1
            self._misses(here, detour[None])
            arrival, reached = self._search(self._simulator.snapshot(), straight)
            if reached < error / 2:
                self._action, self._queued = detour, arrival
                return reached
        return error

    def _search(self, state: object, action: Tensor) -> tuple[Tensor, float]:
        """The best single move from `state`, and its mean fingertip error in mm."""
        settings, layout = self._settings, self._layout
        bounds = (torch.tensor(-settings.reach), torch.tensor(settings.reach))

        def error(action: Tensor) -> float:
            return float(self._misses(state, action[None]).norm(dim=-1).mean())

        def cost(plans: Tensor) -> Tensor:
            distances: Tensor = self._misses(state, layout.flat(plans[:, :, 0])).norm(dim=-1).T
            one_tip_a_finger = len(distances) == layout.fingers
            return distances if one_tip_a_finger else distances.mean(0).expand(layout.fingers, -1)

        best = (error(action), action)
        if best[0] > settings.tolerance:
            deviation = float(np.clip(ACTION_PER_MM * best[0], 0.08, 0.6))
            sampling = MppiSettings(
                iterations=settings.iterations, samples=settings.samples, deviation=deviation, narrowest=0.2
            )
            action = layout.flat(
                mppi(cost, layout.by_finger(action[None]), bounds, sampling, self._generator).actions
            )[0]
        for nudge in NUDGES:
            if best[0] > settings.tolerance:
                action = gauss_newton_step(
                    lambda points: self._misses(state, points).flatten(1), action, bounds, nudge
                )
                best = min(best, (error(action), action), key=lambda tried: tried[0])
        return best[1], best[0]

    def _misses(self, state: object, actions: Tensor) -> Tensor:
        """From the goal to each fingertip after each of `actions` (n, size): (n, fingertips, 3) in mm."""
        simulator, tips = self._simulator, []
        for targets in np.clip(self._synergies.decode(actions.numpy()), self._hand.low, self._hand.high):
            simulator.restore(state)
            command = targets.astype(simulator.action_space.dtype)
            info = simulator.move(command) if hasattr(simulator, "move") else simulator.step(command)[-1]
            tips.append(np.array(info["fingertips"]))
        return torch.tensor(1000 * (np.array(tips) - self._goal), dtype=torch.float32)
