"""A reference that no real controller can be: it searches in the simulator, for the true fingertips."""

from functools import partial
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

NUDGES = (0.05, 0.02, 0.01, 0.005, 0.002, 0.002)
"""Of the Gauss-Newton steps in turn. The first spans a backlash, inside which every slope is 0."""
ACTION_PER_MM = 0.03
"""Roughly how far an action must change to move a fingertip by 1 mm; it sizes the search."""
MISSED = 2.5
"""Within this many tolerances the hand is left where it is; beyond them, detours are tried too."""


class OracleSettings(Settings):
    iterations: PositiveInt = 2
    samples: int = Field(16, ge=2)
    hold: PositiveInt = 2
    """An action is judged after this many steps, so that the hand has settled."""
    tolerance: PositiveFloat = 0.1
    """The search stops within this many mm."""
    detours: NonNegativeInt = 2
    """How many other postures to try arriving from, at each step."""
    reach: float = Field(1.1, gt=0, le=1.5)


def is_searchable(hand: Hand) -> bool:
    simulator = hand.env.unwrapped
    able = hand.simulated and hasattr(simulator, "snapshot") and hasattr(simulator, "restore")
    return able and "fingertips" in hand.env.reset(seed=0)[1]


def check_searchable(hand: Hand) -> None:
    if not is_searchable(hand):
        raise InputError(
            f"Method 'oracle' cannot search in hand '{hand.spec.name}'. It needs a simulated hand that has "
            "snapshot() and restore(snapshot), and gives 'fingertips' in its info. Choose another method."
        )


class Oracle:
    def __init__(self, hand: HandSpec, synergies: Synergies, settings: OracleSettings, task: Task) -> None:
        assert task.privilege is not None
        self._simulator: Any = task.privilege.simulator
        self._goal, self._steps_left = task.privilege.fingertips, task.steps
        self._hand, self._synergies, self._settings = hand, synergies, settings
        self._layout = Actuation(hand, synergies, gaps=())
        self._generator = torch.Generator().manual_seed(task.seed)
        self._aim = torch.zeros(synergies.size)

    def __call__(self, images: Images) -> Array:
        settings, here = self._settings, self._simulator.snapshot()
        error, self._aim = self._search(here, self._aim, enough=MISSED * settings.tolerance)
        action = self._aim
        # Backlash and other fingers can bar the direct way, and yet allow one from elsewhere.
        for _ in range(settings.detours if self._steps_left > settings.hold else 0):
            if error > MISSED * settings.tolerance:
                noise = torch.randn(self._aim.shape, generator=self._generator)
                detour = (self._aim + noise * min(0.2 + 0.2 * error, 1)).clamp(-1, 1)
                self._misses(here, detour[None], steps=1)
                reached, aim = self._search(self._simulator.snapshot(), self._aim, enough=settings.tolerance)
                if reached < 0.7 * error:
                    error, self._aim, action = reached, aim, detour
        self._simulator.restore(here)
        self._steps_left -= 1
        return self._synergies.decode(action.numpy())

    def _search(self, state: object, action: Tensor, enough: float) -> tuple[float, Tensor]:
        """The least mean fingertip error (mm) that one action reaches from `state`, and that action.

        If `action` is within `enough` already, there is no search.
        """
        settings, layout = self._settings, self._layout
        bounds = (torch.tensor(-settings.reach), torch.tensor(settings.reach))
        misses = partial(self._misses, state, steps=min(settings.hold, self._steps_left))

        def error(action: Tensor) -> float:
            return float(misses(action[None]).norm(dim=-1).mean())

        def cost(plans: Tensor) -> Tensor:
            distances: Tensor = misses(layout.flat(plans[:, :, 0])).norm(dim=-1).T
            one_tip_a_finger = len(distances) == layout.fingers
            return distances if one_tip_a_finger else distances.mean(0).expand(layout.fingers, -1)

        best = (error(action), action)
        if best[0] <= enough:
            return best
        deviation = float(np.clip(ACTION_PER_MM * best[0], 0.05, 0.6))
        sampling = MppiSettings(
            iterations=settings.iterations, samples=settings.samples, deviation=deviation, narrowest=0.2
        )
        action = layout.flat(
            mppi(cost, layout.by_finger(action[None]), bounds, sampling, self._generator).actions
        )[0]
        reached = np.inf
        for nudge in NUDGES:
            action = gauss_newton_step(lambda points: misses(points).flatten(1), action, bounds, nudge)
            before, reached = reached, error(action)
            best = min(best, (reached, action), key=lambda tried: tried[0])
            if not settings.tolerance < reached < 0.9 * before:
                break
        return best

    def _misses(self, state: object, actions: Tensor, steps: int) -> Tensor:
        """From the goal to each tip after holding each of `actions` (n, size): (n, tips, 3) in mm."""
        simulator, tips = self._simulator, []
        for targets in np.clip(self._synergies.decode(actions.numpy()), self._hand.low, self._hand.high):
            simulator.restore(state)
            command = targets.astype(simulator.action_space.dtype)
            for _ in range(steps):
                info = simulator.move(command) if hasattr(simulator, "move") else simulator.step(command)[-1]
            tips.append(np.array(info["fingertips"]))
        return torch.tensor(1000 * (np.array(tips) - self._goal), dtype=torch.float32)
