"""Undoing a small knock to a camera, so that a model sees the hand where it saw it in training."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from vpcore.control.controller import Controller, Task
from vpcore.data.arrays import Array, Images, depth_key
from vpcore.models.device import cpu_threads
from vpcore.models.vision import ImageCode

Shifts = dict[str, tuple[int, int]]
"""For each view that has moved, how many pixels further down and right the hand appears."""
NEIGHBOURS = ((1, 0), (-1, 0), (0, 1), (0, -1))
MOST_MOVES = 24
CONVINCING = 0.6
"""Shifts are believed if they leave this share of what the code could not express."""
NEGLIGIBLE = 0.02
"""A misfit under this share of the pictures' spread is noise, which some shift would reduce by chance."""


class Reframed:
    """Shifts every picture, the goal's too, by what it finds in an episode's first."""

    def __init__(self, code: ImageCode, make: Callable[[Task], Controller], task: Task) -> None:
        self._code, self._make, self._task = code, make, task
        self._controller: Controller | None = None
        self._shifts: Shifts = {}

    @cpu_threads(1)
    def __call__(self, images: Images) -> Array:
        if self._controller is None:
            self._shifts = find_shifts(self._code, images)
            self._controller = self._make(
                replace(self._task, goal=shifted_back(self._task.goal, self._shifts))
            )
        return self._controller(shifted_back(images, self._shifts))


@torch.inference_mode()
def find_shifts(code: ImageCode, images: Images) -> Shifts:
    """A code can express any posture but no shift of the palm, so the right shifts leave it least to miss."""

    def misfit(shifts: Shifts) -> float:
        grid = code.look(shifted_back(images, shifts))
        return float((code.grids(code.frames(grid)) - grid).norm())

    shifts: Shifts = {}
    least = unshifted = misfit(shifts)
    if unshifted < NEGLIGIBLE * float((code.synthesis * code.deviation[:, None]).norm()):
        return {}
    for _ in range(MOST_MOVES):
        moves = [
            shifts | {view: (down + further, right + across)}
            for view, (down, right) in (dict.fromkeys(code.grid.views, (0, 0)) | shifts).items()
            for further, across in NEIGHBOURS
        ]
        missed, best = min(((misfit(move), move) for move in moves), key=lambda tried: tried[0])
        if missed >= least:
            break
        least, shifts = missed, best
    return shifts if least < CONVINCING * unshifted else {}


def shifted_back(images: Images, shifts: Shifts) -> Images:
    """The edge is repeated, since a wrist goes on beyond it."""
    moved = dict(images)
    for view, shift in shifts.items():
        for key in {view, depth_key(view)} & set(images):
            for axis, pixels in enumerate(shift):
                moved[key] = moved[key].take(np.arange(moved[key].shape[axis]) + pixels, axis, mode="clip")
    return moved
