"""What every controller is given, and what it offers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import gymnasium

from vpcore.data.arrays import Array, Images


class Controller(Protocol):
    """Made anew for each episode. It remembers its own actions, and sees nothing but images."""

    def __call__(self, images: Images, /) -> Array:
        """Motor targets (motors,) for the present observation."""


@dataclass(frozen=True)
class Privilege:
    """What only `oracle` may know."""

    simulator: gymnasium.Env[Any, Any]
    fingertips: Array
    """The goal's, (fingers, 3) in metres."""


@dataclass(frozen=True)
class Task:
    goal: Images
    steps: int
    """How many moves the controller will be asked for."""
    seed: int
    privilege: Privilege | None = None
    practice: bool = False
    """Whether the attempt is made to be learned from."""


@dataclass(frozen=True)
class Policy:
    """A method that is ready to act."""

    method: str
    controller: Callable[[Task], Controller]
    privileged: bool = False
    motor_space: bool = False
    """Whether it does without synergies that the hand has."""
