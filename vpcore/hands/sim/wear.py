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
    snapped: list[str] = Field(default_factory=list)
    """Tendons, as `finger.motor`."""
    light: NonNegativeFloat = 1
    """The share of the room's light that is left."""

    def check_fits(self, design: Design) -> None:
        for kind, named, valid in (
            ("camera", self.turned, design.cameras),
            ("tendon", self.snapped, design.motors),
        ):
            for name in named:
                if name not in valid:
                    raise ValueError(f"wear: {unknown(kind, name, valid)}")


NEW = Wear()
