"""The `simulation` section of a hand file."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from vpcore.settings import Settings

Vector = tuple[float, float, float]
Unit = Annotated[float, Field(ge=0, le=1)]
Colour = tuple[Unit, Unit, Unit]
Range = tuple[float, float]
JOINTS = 4
"""Of each finger: abduction at the base, then flexion at the base and at two knuckles."""


class Finger(Settings):
    """Before `rotation`, a finger points along +z and curls towards -y."""

    base: Vector
    rotation: Vector = (0, 0, 0)
    """Degrees about the fixed x, y and z axes, in that order."""
    lengths: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    radius: PositiveFloat = 9
    colour: Colour
    ranges: tuple[Range, Range, Range, Range]
    """Degrees, for each joint."""
    tendons: dict[str, tuple[float, float, float, float]] = Field(min_length=1)
    """Each motor's moment arm at each joint in mm; positive flexes."""
    postures: int = Field(12, ge=8)
    """How many typical postures to record."""

    @model_validator(mode="after")
    def _ranges_hold_the_rest_posture(self) -> Self:
        if not all(low <= 0 <= high and low < high for low, high in self.ranges):
            raise ValueError("each of 'ranges' must be [low, high] with low <= 0 <= high")
        return self


class Part(Settings):
    """A rigid, rounded block of the palm or wrist."""

    centre: Vector
    size: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    rotation: Vector = (0, 0, 0)
    squareness: float = Field(0.6, ge=0, lt=1)
    """0 is an ellipsoid; towards 1, a box."""
    colour: Colour


class Mechanics(Settings):
    stiffness: PositiveFloat = 4.0
    """Of a tendon, N/mm."""
    backlash: NonNegativeFloat = 0.35
    """Motor travel that is lost at each reversal, mm."""
    slack: float = 0.0
    """Lasting stretch of every tendon, mm."""
    tension_limit: PositiveFloat = 20.0
    """At this tension a motor may release but not pull, N."""
    pretension: PositiveFloat = 2.0
    """The least tension of a balanced posture, N."""
    travel: PositiveFloat = 30.0
    """A motor's reach either side of the straight finger, mm."""
    spring: NonNegativeFloat = 10.0
    """Return spring of a joint, N mm/rad."""
    damping: float = Field(7.0, ge=0, le=10)
    """Of a joint, N mm s/rad. More than 10 would make the time step unstable."""
    friction: NonNegativeFloat = 0.05
    """Joint friction as a share of the torques of the tendons that cross it."""
    dry_friction: NonNegativeFloat = 0.3
    """Joint friction without tension, N mm."""


class Camera(Settings):
    azimuth: float
    """Degrees round the z axis; 0 faces the palm."""
    elevation: float = Field(0, gt=-90, lt=90)
    distance: PositiveFloat = 400
    target: Vector = (0, 0, 0)
    field_of_view: float = Field(30, gt=0, lt=180)
    size: PositiveInt = 128


class Noise(Settings):
    lighting: Unit = 0.1
    """Each picture is up to this much brighter or darker."""
    colour: NonNegativeFloat = 2.0
    """Deviation of a pixel's channel, in levels of 255."""
    depth: NonNegativeFloat = 1.0
    """Deviation of a depth reading, mm."""
    holes: Unit = 0.02
    """Share of the depth readings that are missing."""


class Design(Settings):
    palm: list[Part]
    fingers: dict[str, Finger] = Field(min_length=1)
    cameras: dict[str, Camera] = Field(min_length=1)
    mechanics: Mechanics = Mechanics()
    noise: Noise = Noise()

    @property
    def motors(self) -> list[str]:
        """`finger.motor` for each entry of the action vector."""
        return [f"{name}.{motor}" for name, finger in self.fingers.items() for motor in finger.tendons]
