"""Timelapses and contact sheets."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vpcore.data.arrays import Array, Images, frame
from vpcore.evaluation.scores import UNITS

TILE, GAP, CAPTION = 128, 4, 20
"""Pixels: a picture's height, the gap between pictures, and the band of text above them."""
PAPER, INK, GOAL_INK = (38, 41, 48), (230, 230, 230), (255, 200, 80)
TIMELAPSE = "timelapse.gif"
FRAME_MS, HOLD_MS = 350, 1500


def column(images: Images, caption: str, ink: tuple[int, int, int] = INK) -> Image.Image:
    """One observation: its colour views, top to bottom, under a caption."""
    tiles = [_tile(picture) for picture in images.values() if picture.ndim == 3]
    band = Image.new("RGB", (max(TILE, *(tile.width for tile in tiles)), CAPTION - GAP), PAPER)
    ImageDraw.Draw(band).text((2, 2), caption, ink, ImageFont.load_default(12))
    return arrange([[band], *([tile] for tile in tiles)], margin=0)


def arrange(rows: Sequence[Sequence[Image.Image]], margin: int = GAP) -> Image.Image:
    heights = [max(picture.height for picture in row) + GAP for row in rows]
    width = max(sum(picture.width + GAP for picture in row) for row in rows)
    sheet = Image.new("RGB", (width - GAP + 2 * margin, sum(heights) - GAP + 2 * margin), PAPER)
    top = margin
    for row, height in zip(rows, heights, strict=True):
        left = margin
        for picture in row:
            sheet.paste(picture, (left, top))
            left += picture.width + GAP
        top += height
    return sheet


class Timelapse:
    """Attempts at goals, each as the goal beside its steps."""

    def __init__(self) -> None:
        self._attempts: list[list[Image.Image]] = []

    def __len__(self) -> int:
        return len(self._attempts)

    def add(self, goal: Images, frames: Images, errors: Array, measure: str) -> None:
        """`errors` has one value for each frame, or more if the episode ended early."""
        count = len(next(iter(frames.values())))
        steps = [
            column(frame(frames, t), f"step {t}: {errors[t]:.1f} {UNITS[measure]}") for t in range(count)
        ]
        shown = {view: goal.get(view, np.zeros_like(frames[view][0])) for view in frames}
        self._attempts.append([column(shown, f"goal {len(self) + 1}", GOAL_INK), *steps])

    def save(self, folder: Path) -> Path:
        """Write a strip like the paper's figures 7 and 8, and a GIF, whose path is returned."""
        arrange(self._attempts).save(folder / "timelapse.png")
        movie = [
            arrange(
                [
                    [
                        picture
                        for goal, *steps in self._attempts
                        for picture in (goal, steps[min(t, len(steps) - 1)])
                    ]
                ]
            )
            for t in range(max(map(len, self._attempts)) - 1)
        ]
        durations = [FRAME_MS] * (len(movie) - 1) + [HOLD_MS]
        path = folder / TIMELAPSE
        movie[0].save(path, save_all=True, append_images=movie[1:], duration=durations, loop=0)
        return path


def contact_sheet(observations: Mapping[str, Images], per_row: int = 10) -> Image.Image:
    """Observations by caption."""
    columns = [column(images, caption, GOAL_INK) for caption, images in observations.items()]
    return arrange([columns[start : start + per_row] for start in range(0, len(columns), per_row)])


def _tile(picture: Array) -> Image.Image:
    height, width, _ = picture.shape
    return Image.fromarray(picture).resize((max(1, TILE * width // height), TILE), Image.Resampling.BICUBIC)
