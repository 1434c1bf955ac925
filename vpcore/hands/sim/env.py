"""The simulated hand as a Gymnasium environment."""

from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from vpcore.data.arrays import Array, Images, depth_key
from vpcore.hands.sim.bullet import World
from vpcore.hands.sim.cameras import FAR, Cameras
from vpcore.hands.sim.design import JOINTS, Design
from vpcore.hands.sim.postures import balance
from vpcore.hands.sim.skeleton import TIME_STEP, Skeleton
from vpcore.hands.sim.tendons import Tendons
from vpcore.hands.sim.wear import NEW, Wear

SUBSTEPS = 100
RAMP = 50
"""The substeps in which the motors cover their way; the fingers settle in the rest."""


@dataclass(frozen=True)
class Snapshot:
    angles: Array
    speeds: Array
    motors: Array
    pulleys: Array


class SimHand(gymnasium.Env[Images, Array]):
    """Actions are absolute motor targets, in mm of tendon. Observations are unmasked RGB-D views."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1 / (SUBSTEPS * TIME_STEP)}  # noqa: RUF012

    def __init__(self, design: Design, render_mode: str | None = None, wear: Wear = NEW) -> None:
        self.render_mode = render_mode
        self._design = design
        self._views = list(design.cameras)
        taut = np.concatenate([balance(design, name, np.zeros(JOINTS)) for name in design.fingers])
        straight = np.zeros(JOINTS * len(design.fingers))
        self._rest = Snapshot(straight, straight, taut, taut)
        self._travel = design.mechanics.travel
        self._world = World()
        self.skeleton = Skeleton(self._world, design)
        self.tendons = Tendons(design, wear)
        self._cameras = Cameras(self._world, design, wear)
        self.action_space = spaces.Box(-self._travel, self._travel, taut.shape, np.float32)
        images: dict[str, spaces.Space[Any]] = {}
        for view, camera in design.cameras.items():
            images[view] = spaces.Box(0, 255, (camera.size, camera.size, 3), np.uint8)
            images[depth_key(view)] = spaces.Box(0, 2 * FAR, (camera.size, camera.size), np.float32)
        self.observation_space: spaces.Space[Any] = spaces.Dict(list(images.items()))  # a dict gets sorted

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Images, dict[str, Any]]:
        super().reset(seed=seed)
        self.restore(self._rest)
        return self._cameras.capture(self.np_random), self._readings()

    def step(self, action: Array) -> tuple[Images, float, bool, bool, dict[str, Any]]:
        info = self.move(action)
        return self._cameras.capture(self.np_random), 0.0, False, False, info

    def move(self, action: Array) -> dict[str, Any]:
        """A step without its pictures."""
        targets = np.clip(action, -self._travel, self._travel)
        reach = np.abs(targets - self.tendons.motors) / RAMP
        for _ in range(SUBSTEPS):
            angles, speeds = self.skeleton.state()
            self.tendons.turn(targets, reach, angles)
            self.skeleton.advance(*self.tendons.loads(angles, speeds))
        return self._readings() | {"sent": self.tendons.motors.astype(np.float32)}

    def draw_posture(self, rng: np.random.Generator) -> Array:
        """The motor targets that hold each joint at an angle of its own, drawn evenly from its range."""
        ranges = {name: np.radians(finger.ranges).T for name, finger in self._design.fingers.items()}
        return np.concatenate(
            [
                balance(self._design, name, rng.uniform(low, high, JOINTS))
                for name, (low, high) in ranges.items()
            ]
        )

    def snapshot(self) -> Snapshot:
        return Snapshot(*self.skeleton.state(), self.tendons.motors.copy(), self.tendons.pulleys.copy())

    def restore(self, snapshot: Snapshot) -> None:
        self.skeleton.place(snapshot.angles, snapshot.speeds)
        self.tendons.motors, self.tendons.pulleys = snapshot.motors.copy(), snapshot.pulleys.copy()

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return self._cameras.draw(self._views[0])[0]

    def close(self) -> None:
        self._world.close()

    def _readings(self) -> dict[str, Any]:
        angles, _ = self.skeleton.state()
        return {
            "fingertips": self.skeleton.fingertips(),
            "joints": angles,
            "tensions": self.tendons.tensions(angles),
            "touching": self.skeleton.touching(),
        }
