"""One recorded episode, and the protocol of anything that holds many."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np
from pydantic import Field

from vpcore.data.arrays import Array, Images
from vpcore.data.spec import HandSpec
from vpcore.data.synergies import TakeUp
from vpcore.settings import Settings

Purpose = Literal["random", "practice", "evaluation", "goal", "imported"]


class Origin(Settings):
    """Where an episode came from."""

    purpose: Purpose
    unit: str = ""
    """The physical hand, or `simulation`."""
    calibration: str = ""
    """Changes whenever the same command may give another picture."""
    controller: str = ""
    experiment: str | None = None
    seed: int | None = None
    """The episode's own seed: it repeats a simulated episode."""
    goal: str | None = None
    """The id of the goal episode that the controller was given."""
    take_up: TakeUp = Field(default_factory=dict, exclude_if=lambda take_up: not take_up)
    """Of the synergies that random motion was drawn through."""
    motor_space: bool = Field(False, exclude_if=lambda motor_space: not motor_space)
    """Whether each motor moved on its own, though the hand has synergies."""


@dataclass(frozen=True)
class Episode:
    """T steps: action t is applied at observation t and leads to observation t + 1."""

    images: Images
    """(T + 1, ...) each"""
    targets: Array
    """(T, motors), as the controller chose them"""
    origin: Origin
    sent: Array | None = None
    """(T, motors), after the hand's bounds and limits"""
    times: Array | None = None
    """(T + 1,), Unix seconds of each observation"""
    readings: dict[str, Array] = field(default_factory=dict)
    """(T + 1, ...) each: whatever else the hand reports, with NaN where it did not"""
    stop_reason: str = "completed"

    def __post_init__(self) -> None:
        for name, rows in (self.images | self.readings).items():
            if len(rows) != self.steps + 1:
                raise ValueError(
                    f"{self.steps} steps need {self.steps + 1} rows of '{name}', not {len(rows)}"
                )

    @property
    def steps(self) -> int:
        return len(self.targets)

    def arrays(self) -> dict[str, Array]:
        """Every array under a flat name."""
        plain = {"targets": self.targets, "sent": self.sent, "times": self.times}
        return (
            {name: values for name, values in plain.items() if values is not None}
            | {f"images.{key}": frames for key, frames in self.images.items()}
            | {f"readings.{key}": rows for key, rows in self.readings.items()}
        )

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], origin: Origin, stop_reason: str) -> "Episode":
        def under(prefix: str) -> dict[str, Array]:
            return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}

        sent, times = arrays.get("sent"), arrays.get("times")
        return cls(under("images."), arrays["targets"], origin, sent, times, under("readings."), stop_reason)

    def digest(self) -> str:
        """SHA-256 of the content. Times are left out, so a repeated simulation has the same digest."""
        sha = hashlib.sha256()
        for name, values in sorted(self.arrays().items()):
            if name != "times":
                sha.update(f"{name} {values.dtype.str} {list(values.shape)}\n".encode())
                sha.update(np.ascontiguousarray(values).data)
        return sha.hexdigest()


class Episodes(Protocol):
    """Episodes of one hand, read one at a time."""

    @property
    def hand(self) -> HandSpec: ...

    @property
    def ids(self) -> Sequence[str]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Episode: ...
