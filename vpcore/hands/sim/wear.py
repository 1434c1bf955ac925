"""The `wear` section of a hand file: what has happened to a simulated rig since it was built."""

from pydantic import Field, NonNegativeFloat

from vpcore.errors import unknown
from vpcore.hands.sim.design import Design
from vpcore.settings import Settings


class Wear(Settings):
    """A real rig does not announce these, so they are no part of the hand's calibration."""

    stretch: NonNegativeFloat = 0
    """Of every tendon, mm."""
    turned: dict[str, float] = Field(default_factory=dict)
    """Degrees that each named camera has moved round the hand."""
    shifted: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """Each named camera has slid so far that the hand appears this many pixels further right and down."""
    rolled: dict[str, float] = Field(default_factory=dict)
    """Degrees that each named camera has turned about its own axis."""
    snapped: list[str] = Field(default_factory=list)
    """Tendons, as `finger.motor`."""
    light: NonNegativeFloat = 1
    """The room's light, as a share of what it was."""
    warmer: float = Field(0, gt=-1, lt=1)
    """The light has this share more red, and as much less blue."""

    def check_fits(self, design: Design) -> None:
        for kind, named, valid in (
            ("camera", [*self.turned, *self.shifted, *self.rolled], design.cameras),
            ("tendon", self.snapped, design.motors),
        ):
            for name in named:
                if name not in valid:
                    raise ValueError(f"wear: {unknown(kind, name, valid)}")


NEW = Wear()
