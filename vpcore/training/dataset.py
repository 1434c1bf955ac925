"""From stored episodes to the frames and actions that networks learn from."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from vpcore.data.arrays import foreground
from vpcore.data.episode import Episode, Episodes
from vpcore.data.synergies import Synergies
from vpcore.errors import InputError
from vpcore.models.vision import Vision
from vpcore.progress import progress
from vpcore.training.windows import Track

MAX_LOST = 0.02
"""The share of an episode's motion that may lie outside the synergies."""
FIT_BYTES = 2**28
"""The vision is fitted on this much of the grids, so that memory does not grow with the store."""
CALIBRATION_EPISODES = 8


@dataclass(frozen=True)
class Dataset:
    training: dict[str, Track]
    """By episode id."""
    validation: dict[str, Track]
    coverage: dict[str, tuple[float, float]]
    """The least and greatest share of each view that the hand fills."""


def prepare(episodes: Episodes, vision: Vision, synergies: Synergies, held_out: float, seed: int) -> Dataset:
    """Hold out whole episodes, fit `vision` on the rest, and read each episode into a track."""
    order = np.random.default_rng(seed).permutation(len(episodes)).tolist()
    training_count = len(order) - min(max(1, round(held_out * len(order))), len(order) - 1)
    first = [episodes[index] for index in order[: min(CALIBRATION_EPISODES, training_count)]]
    vision.grid.calibrate([episode.images for episode in first])
    coverage = {view: _coverage(first, view) for view in episodes.hand.views}
    del first

    with progress("Reading episodes", len(order)) as advance:

        def grids() -> Iterator[tuple[Tensor, Tensor]]:
            for index, episode in zip(order, _read_ahead(episodes, order), strict=True):
                yield vision.grid(episode.images), _actions(episode, episodes.ids[index], synergies)
                advance(1)

        stream, sample, size = grids(), list[tuple[Tensor, Tensor]](), 0
        while len(sample) < training_count and size < FIT_BYTES:
            sample.append(next(stream))
            size += sample[-1][0].nbytes
        vision.fit(torch.cat([grid for grid, _ in sample]))
        tracks = [Track(vision.frames(grid), actions) for grid, actions in chain(sample, stream)]
    named = [(episodes.ids[index], track) for index, track in zip(order, tracks, strict=True)]
    return Dataset(dict(named[:training_count]), dict(named[training_count:]), coverage)


def _read_ahead(episodes: Episodes, order: Sequence[int]) -> Iterator[Episode]:
    """Decompress the next episode while the caller works on this one."""
    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(episodes.__getitem__, order[0])
        for index in order[1:]:
            ready, ahead = ahead, reader.submit(episodes.__getitem__, index)
            yield ready.result()
        yield ahead.result()


def _actions(episode: Episode, id: str, synergies: Synergies) -> Tensor:
    if (lost := synergies.lost(episode.targets)) > MAX_LOST:
        raise InputError(
            f"Episode {id} cannot be learned from: {lost:.0%} of its motion lies outside the synergies. "
            "Collect episodes with these synergies, or keep more of them."
        )
    return torch.from_numpy(synergies.encode(episode.targets))


def _coverage(episodes: list[Episode], view: str) -> tuple[float, float]:
    shares = np.concatenate([foreground(episode.images[view]).mean((1, 2)) for episode in episodes])
    return float(shares.min()), float(shares.max())
