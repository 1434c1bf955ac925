"""A world model's predictions beside what happened."""

import torch
from PIL import Image

from vpcore.data.arrays import frame
from vpcore.data.episode import Episode
from vpcore.evaluation.pictures import GOAL_INK, arrange, column
from vpcore.models.vision import Vision
from vpcore.training.learner import Learner
from vpcore.training.windows import Track

STEPS = 10


def prediction_picture(
    learner: Learner, vision: Vision, episode: Episode, track: Track
) -> Image.Image | None:
    """What happened, how the model sees it, and what it expected from the first frame and the actions."""
    with torch.inference_mode():
        expected = learner.imagine(track.frames[0].float(), track.actions[:STEPS])
    if expected is None:
        return None
    seen, expected = vision.grids(track.frames[1 : STEPS + 1].float()), vision.grids(expected)
    steps = range(len(expected))
    return arrange(
        [
            [column(frame(episode.images, t + 1), f"happened, step {t + 1}") for t in steps],
            [column(vision.grid.pictures(seen[t]), "as the model sees it", GOAL_INK) for t in steps],
            [column(vision.grid.pictures(expected[t]), f"predicted {t + 1} ahead", GOAL_INK) for t in steps],
        ]
    )
