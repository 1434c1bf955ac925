"""What stores and models remember of a hand."""

from typing import Any

from pydantic import Field, PositiveInt

from vpcore.data.arrays import depth_key
from vpcore.settings import Name, Settings


class ViewSpec(Settings):
    height: PositiveInt
    width: PositiveInt
    depth: bool = False
    depth_range: tuple[float, float] | None = None
    """Metres from the camera between which a pixel belongs to the hand."""

    def __str__(self) -> str:
        mask = " masked to {:g}..{:g} m".format(*self.depth_range) if self.depth_range else ""
        return f"{self.width}x{self.height} {'RGB-D' if self.depth else 'RGB'}{mask}"


class SynergyChoice(Settings):
    variance: float = Field(0.99, gt=0, le=1)
    """Keep the fewest synergies that explain this share of a finger's variance."""
    per_finger: PositiveInt | None = None
    """Keep this many instead."""


class HandSpec(Settings):
    name: Name
    fingers: dict[str, list[str]]
    """Motor names by finger, in the order of the action vector."""
    low: list[float]
    high: list[float]
    views: dict[str, ViewSpec]
    postures: dict[str, list[list[float]]] = Field(default_factory=dict)
    """Typical postures by finger, each a row of that finger's motor targets."""
    synergies: SynergyChoice = SynergyChoice()

    @property
    def motors(self) -> list[str]:
        """`finger.motor` for each entry of the action vector."""
        return [f"{finger}.{motor}" for finger, motors in self.fingers.items() for motor in motors]

    @property
    def image_keys(self) -> list[str]:
        return [*self.views, *(depth_key(name) for name, view in self.views.items() if view.depth)]

    def motor_slices(self) -> dict[str, slice]:
        slices, start = {}, 0
        for finger, motors in self.fingers.items():
            slices[finger] = slice(start, start + len(motors))
            start += len(motors)
        return slices

    def mismatch(self, other: "HandSpec") -> str | None:
        """Why a model for this hand cannot drive `other`, if it cannot."""
        ours, theirs = self._interface(), other._interface()
        for aspect in ours:
            if ours[aspect] != theirs[aspect]:
                return f"the {aspect} differ ({_brief(ours[aspect])} against {_brief(theirs[aspect])})"
        return None

    def _interface(self) -> dict[str, list[Any]]:
        return {
            "fingers": list(self.fingers),
            "motors": self.motors,
            "views": sorted(f"{name} {view}" for name, view in self.views.items()),
            "motors' bounds": [f"{low:g}..{high:g}" for low, high in zip(self.low, self.high, strict=True)],
        }


def _brief(items: list[Any]) -> str:
    return ", ".join(items if len(items) <= 16 else [*items[:16], "..."])
