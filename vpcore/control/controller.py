"""What every controller offers."""

from typing import Protocol

from vpcore.data.arrays import Array, Images


class Controller(Protocol):
    """Made anew for each episode. It remembers its own actions, and sees nothing but images."""

    def __call__(self, images: Images, /) -> Array:
        """Motor targets (motors,) for the present observation."""
