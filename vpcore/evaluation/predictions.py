"""A world model's predictions beside what happened."""

import torch
from PIL import Image
from torch import Tensor

from vpcore.data.arrays import frame
from vpcore.data.episode import Episode
from vpcore.evaluation.pictures import GOAL_INK, arrange, column
from vpcore.models.vision import Vision
from vpcore.training.learner import Learner
from vpcore.training.windows import Track

STEPS = 10
BRIGHTNESS = 170
"""A grid is divided by the hand's mean colour; this level stands for that mean."""


def prediction_picture(
    learner: Learner, vision: Vision, episode: Episode, track: Track
) -> Image.Image | None:
    """What happened, how the model sees it, and what it expected from the first frame and the actions."""
    with torch.inference_mode():
        expected = learner.imagine(track.frames[0].float(), track.actions[:STEPS])
    if expected is None:
        return None
    seen, expected = vision.grids(track.frames[1:].float()), vision.grids(expected)
    steps = range(len(expected))
    return arrange(
        [
            [column(frame(episode.images, t + 1), f"happened, step {t + 1}") for t in steps],
            [_shown(vision, seen[t], "as the model sees it") for t in steps],
            [_shown(vision, expected[t], f"predicted {t + 1} ahead") for t in steps],
        ]
    )


def _shown(vision: Vision, grid: Tensor, caption: str) -> Image.Image:
    views = (grid * BRIGHTNESS).clamp(0, 255).byte().split([len(keys) for keys in vision.grid.keys])
    images = {
        keys[0]: view[:3].permute(1, 2, 0).numpy() for keys, view in zip(vision.grid.keys, views, strict=True)
    }
    return column(images, caption, GOAL_INK)
