"""How different two pictures of a hand are, for hands that cannot report their fingertips.

No method minimises it: it counts single pixels at full size, where controllers see a blurred, shrunken code.
"""

import numpy as np

from vpcore.data.arrays import Array, Images, foreground

VISIBLE = 0.12
"""A change of a channel by this share of the hand's mean brightness is well above a camera's noise."""


def image_error(frames: Images, goal: Images) -> Array:
    """For each of N frames, the percentage of the hand's pixels that differ visibly, averaged over views."""
    views = [key for key, image in goal.items() if image.ndim == 3]
    shares = [[differing(picture, goal[view]) for picture in frames[view]] for view in views]
    return np.asarray(np.mean(shares, axis=0))


def differing(picture: Array, goal: Array) -> float:
    """The percentage of the hand's pixels that differ visibly between two pictures (H, W, 3)."""
    in_picture, in_goal = foreground(picture), foreground(goal)
    either = in_picture | in_goal
    shared = (in_picture & in_goal)[either]
    if not shared.any():
        return 100.0
    seen, wanted = picture[either].astype(np.float32), goal[either].astype(np.float32)
    light = np.median(wanted[shared].sum(1) / seen[shared].sum(1))
    return 100 * float(np.mean(np.abs(seen * light - wanted).max(1) > VISIBLE * wanted[shared].mean()))
