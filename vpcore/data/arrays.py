"""Names for the arrays that pass between packages."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

Images = dict[str, Array]
"""`<view>`: uint8 (..., H, W, 3), and optionally `<view>_depth`: float32 (..., H, W) in metres.

Outside a hand they are always masked: the background is 0 in both.
"""

DEPTH_SUFFIX = "_depth"
BLACK = 12
"""No channel of a background pixel is brighter than this, even in a picture saved as JPEG."""


def depth_key(view: str) -> str:
    return view + DEPTH_SUFFIX


def foreground(colour: Array) -> Array:
    """Where a masked picture (..., H, W, 3) shows the hand, as bool (..., H, W)."""
    bright: Array = colour > BLACK
    return bright[..., 0] | bright[..., 1] | bright[..., 2]


def frame(images: Images, index: int) -> Images:
    """One observation of a sequence."""
    return {key: frames[index] for key, frames in images.items()}
