"""A world model's predictions beside what happened."""

from collections.abc import Iterable
from itertools import islice

import torch
from PIL import Image
from torch import Tensor

from vpcore.data.arrays import frame
from vpcore.data.episode import Episode
from vpcore.evaluation.pictures import GOAL_INK, arrange, column
from vpcore.models.vision import Vision
from vpcore.models.world import WorldModel
from vpcore.planning.costs import distance
from vpcore.training.windows import Track

STEPS = 10
EPISODES = 10


@torch.inference_mode()
def errors_ahead(world: WorldModel, tracks: Iterable[Track]) -> dict[int, float]:
    """For each k, the error k steps ahead as a share of how much the hand changes in k steps.

    So 1 is no better than expecting no motion. Frames are compared, or without a decoder, latent states.
    """
    missed, moved = torch.zeros(2, STEPS + 1)
    for frames, actions in islice(tracks, EPISODES):
        frames = frames.float()
        seen = frames if world.decodes() else world.latent(world.encode(frames))
        states = _beliefs(world, frames, actions)
        for k in range(1, min(STEPS, len(actions)) + 1):
            states = world.step(states[:-1], actions[k - 1 :])
            missed[k] += distance(
                world.decode(states) if world.decodes() else world.latent(states), seen[k:]
            ).sum()
            moved[k] += distance(seen[:-k], seen[k:]).sum()
    return {k: float(missed[k] / moved[k]) for k in range(STEPS + 1) if moved[k] > 0}


@torch.inference_mode()
def prediction_picture(world: WorldModel, vision: Vision, episode: Episode, track: Track) -> Image.Image:
    """What happened, how the model sees it, and what it expected from the first frame and the actions."""
    frames = track.frames[: STEPS + 1].float()
    states = [world.encode(frames[:1])]
    for action in track.actions[:STEPS, None]:
        states.append(world.step(states[-1], action))
    seen, expected = vision.grids(frames[1:]), vision.grids(world.decode(torch.cat(states[1:])))
    steps = range(len(expected))
    return arrange(
        [
            [column(frame(episode.images, t + 1), f"happened, step {t + 1}") for t in steps],
            [column(vision.grid.pictures(seen[t]), "as the model sees it", GOAL_INK) for t in steps],
            [column(vision.grid.pictures(expected[t]), f"predicted {t + 1} ahead", GOAL_INK) for t in steps],
        ]
    )


def _beliefs(world: WorldModel, frames: Tensor, actions: Tensor) -> Tensor:
    """(T + 1, size): the state at each frame of an episode, given all before it."""
    states = [world.encode(frames[:1])]
    for action, seen in zip(actions[:, None], frames[1:, None], strict=True):
        states.append(world.observe(states[-1], action, seen))
    return torch.cat(states)
