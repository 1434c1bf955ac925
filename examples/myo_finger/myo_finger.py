"""The tendon-driven MuJoCo finger of `myo-sim` (Vikash Kumar, Apache-2.0) as a Gymnasium hand.

Run this file to write postures.csv again.
"""

import csv
import os
import sys
from itertools import product
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from scipy.optimize import nnls

if sys.platform == "linux":
    os.environ.setdefault("MUJOCO_GL", "osmesa")  # needs no screen; read when mujoco is imported

try:
    import mujoco
    import myo_sim
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("the finger needs an extra: pip install '.[myo]'") from error

MOTORS = ["extensor", "right", "left", "flexor", "deep_flexor"]
SIZE = 128
SUBSTEPS = 100
SERVO_GAIN = 100.0
"""The model's motors take forces, so each gets a servo: control = -gain x the tendon's excess length in m."""
VIEWS = {"front": (90, -5), "diagonal": (140, -35)}
"""Azimuth and elevation, degrees."""


class MyoFinger(gymnasium.Env):
    """Actions are millimetres of tendon reeled in from the straight finger."""

    def __init__(self) -> None:
        path = myo_sim.MODELS_DIR / "legacy/finger/motorfinger_v0.xml"
        self.model = mujoco.MjModel.from_xml_path(str(path))
        self.data = mujoco.MjData(self.model)
        mujoco.mj_forward(self.model, self.data)
        self.straight = self.lengths()
        # There is no depth to mask by, so the floor and the model's target marker are not drawn.
        self.model.geom_rgba[0, 3] = self.model.site("IFtip_target").rgba[3] = 0
        self.model.vis.quality.offsamples = self.model.vis.quality.shadowsize = 0
        self.model.vis.quality.numslices, self.model.vis.quality.numstacks = 12, 6
        self.renderer = mujoco.Renderer(self.model, SIZE, SIZE)
        self.action_space = spaces.Box(-90, 90, (len(MOTORS),), np.float32)
        self.observation_space = spaces.Dict(
            {view: spaces.Box(0, 255, (SIZE, SIZE, 3), np.uint8) for view in VIEWS}
        )

    def lengths(self) -> np.ndarray:
        """Of the tendons in the motors' order, m."""
        return self.data.ten_length[self.model.actuator_trnid[:, 0]]

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        info = self._readings()
        return self._pictures(), info

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        info = self.move(action)
        return self._pictures(), 0.0, False, False, info

    # `snapshot` and `restore` let the method `oracle` search here; `move` spares it the pictures.

    def move(self, action: np.ndarray) -> dict[str, Any]:
        wanted = self.straight - action / 1000
        for _ in range(SUBSTEPS):
            self.data.ctrl[:] = -SERVO_GAIN * (self.lengths() - wanted)
            mujoco.mj_step(self.model, self.data)
        return self._readings()

    def snapshot(self) -> np.ndarray:
        state = np.empty(mujoco.mj_stateSize(self.model, mujoco.mjtState.mjSTATE_INTEGRATION))
        mujoco.mj_getState(self.model, self.data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
        return state

    def restore(self, state: np.ndarray) -> None:
        mujoco.mj_setState(self.model, self.data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
        mujoco.mj_forward(self.model, self.data)

    def close(self) -> None:
        self.renderer.close()

    def _readings(self) -> dict[str, Any]:
        mujoco.mj_forward(self.model, self.data)
        return {
            "fingertips": self.data.site("IFtip").xpos[None].copy(),
            "joints": self.data.qpos.copy(),
            "tensions": -self.data.actuator_force * self.model.actuator_gear[:, 0],
        }

    def _pictures(self) -> dict[str, np.ndarray]:
        pictures = {}
        for view, (azimuth, elevation) in VIEWS.items():
            camera = mujoco.MjvCamera()
            camera.lookat[:] = (0.11, 0, 0.24)
            camera.distance, camera.azimuth, camera.elevation = 0.58, azimuth, elevation
            self.renderer.update_scene(self.data, camera)
            pictures[view] = self.renderer.render()
        return pictures


def balanced_targets(finger: MyoFinger, angles: np.ndarray, pretension: float = 2.0) -> np.ndarray:
    """Hold the finger at `angles`, and find the targets (mm) whose tensions carry its weight there."""

    def hold(at: np.ndarray) -> np.ndarray:
        finger.data.qpos[:] = at
        mujoco.mj_forward(finger.model, finger.data)
        return finger.lengths()

    arms = np.array([(hold(angles - nudge) - hold(angles + nudge)) / 2e-4 for nudge in 1e-4 * np.eye(4)])
    lengths = hold(angles)
    tensions = pretension + nnls(arms, finger.data.qfrc_bias - pretension * arms.sum(1))[0]
    stretch = tensions / (SERVO_GAIN * finger.model.actuator_gear[:, 0])
    return (finger.straight - lengths + stretch) * 1000


def write_postures(path: Path) -> None:
    """Twelve postures over the whole range, with the two knuckles bending together."""
    finger = MyoFinger()
    low, high = finger.model.jnt_range.T
    inside = [(0.5, 0.5, 0.5), (0.5, 0.2, 0.8), (0.3, 0.8, 0.3), (0.7, 0.4, 0.2)]
    shares = np.array([*product([0, 1], repeat=3), *inside])[:, [0, 1, 2, 2]]
    rows = [balanced_targets(finger, low + share * (high - low)).round(2) for share in shares]
    finger.close()
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([MOTORS, *rows])


if __name__ == "__main__":
    write_postures(Path(__file__).with_name("postures.csv"))
