"""Batches of consecutive steps, drawn from episodes that are held as frames on the training device."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Track(NamedTuple):
    """An episode of T steps as a network sees it."""

    frames: Tensor
    """(T + 1, *frame)"""
    actions: Tensor
    """(T, actions); action t leads from frame t to frame t + 1"""


class Batch(NamedTuple):
    frames: Tensor
    """(batch, length, *frame)"""
    actions: Tensor
    """(batch, length, actions): the action that led to each frame, or 0 for an episode's first"""
    valid: Tensor
    """(batch, length): false past the end of an episode that is shorter than the window"""


class Windows:
    """Every run of `length` frames within an episode. A shorter episode is one padded window."""

    def __init__(self, tracks: Sequence[Track], length: int) -> None:
        self._frames = torch.cat([track.frames for track in tracks])
        self._actions = torch.cat([torch.nn.functional.pad(track.actions, (0, 0, 1, 0)) for track in tracks])
        self._offsets = torch.arange(length)
        starts, ends, first = [], [], 0
        for track in tracks:
            count = max(len(track.frames) - length, 0) + 1
            starts.append(torch.arange(first, first + count))
            first += len(track.frames)
            ends.append(torch.full((count,), first))
        self._starts, self._ends = torch.cat(starts), torch.cat(ends)

    def __len__(self) -> int:
        return len(self._starts)

    def move_to(self, device: torch.device) -> None:
        self._frames, self._actions = self._frames.to(device), self._actions.to(device)

    def take(self, windows: Tensor) -> Batch:
        rows, ends = self._starts[windows, None] + self._offsets, self._ends[windows, None]
        inside = torch.minimum(rows, ends - 1).to(self._frames.device)
        return Batch(self._frames[inside].float(), self._actions[inside], rows < ends)

    def draw(self, count: int, seed: int, update: int, share: slice = slice(None)) -> Batch:
        """Depends only on its arguments, so a resumed training sees the batches that it would have seen."""
        return self.take(
            torch.from_numpy(np.random.default_rng([seed, update]).integers(len(self), size=count)[share])
        )
