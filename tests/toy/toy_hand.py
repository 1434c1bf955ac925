"""A cheap hand that shares nothing with the bundled ones: two sliding dots with backlash."""

import json
import os
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

SIZES = {"top view": (24, 32), "side/2": (20, 20)}


class ToyHand(gymnasium.Env):
    """Motors 0 and 1 move a red dot in the plane; motor 2 moves a green dot along a line.

    `world` names a JSON file of the rig's faults: `shift`, `light`, `dead` motors, a `frozen` view.
    """

    def __init__(self, truth=True, end_after=None, seconds=0.0, diary=None, world=None):
        os.write(1, b"a simulator's banner\n")
        self.truth, self.end_after, self.seconds, self.diary = truth, end_after, seconds, diary
        self.action_space = spaces.Box(np.array([0.0, -300, 10]), np.array([2.0, 100, 11]), dtype=np.float64)
        self.observation_space = spaces.Dict(
            {view: spaces.Box(0, 255, (*size, 3), np.uint8) for view, size in SIZES.items()}
        )
        self.buffers = {view: np.zeros((*size, 3), np.uint8) for view, size in SIZES.items()}
        self.world_file = world
        self.note("open")

    def note(self, event):
        if self.diary:
            with open(self.diary, "a") as file:  # noqa: PTH123
                print(event, file=file)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        known = self.world_file and Path(self.world_file).exists()
        self.world = json.loads(Path(self.world_file).read_text()) if known else {}
        self.position, self.steps = np.full(3, 0.5), 0
        return self.draw(), self.info()

    def step(self, action):
        assert self.action_space.contains(action)
        time.sleep(self.seconds)
        share = (action - self.action_space.low) / (self.action_space.high - self.action_space.low)
        share[self.world.get("dead", [])] = 0.5
        self.position = np.clip(self.position, share - 0.06, share + 0.06)
        self.steps += 1
        ended = self.steps == self.end_after
        info = self.info() | {"tensions": share, "label": "text"} | ({"stop_reason": "hot"} if ended else {})
        return self.draw(), 0.0, ended, False, info

    def info(self):
        x, y, z = self.position * 0.05
        return {"fingertips": [[x, y, 0], [0, 0, z]]} if self.truth else {}

    def draw(self):
        x, y, z = 0.2 + 0.6 * self.position + self.world.get("shift", 0)
        light = 250 * self.world.get("light", 1)
        for (view, picture), dots in zip(
            self.buffers.items(), [[(x, y), (z, 0.5)], [(y, x), (0.5, z)]], strict=True
        ):
            if self.steps and view == self.world.get("frozen"):
                continue
            rows, columns = np.mgrid[0 : 1 : picture.shape[0] * 1j, 0 : 1 : picture.shape[1] * 1j]
            for channel, (across, down) in enumerate(dots):
                picture[..., channel] = light * np.clip(
                    1 - np.hypot(columns - across, rows - down) / 0.2, 0, 1
                )
        return self.buffers

    def close(self):
        self.note("close")


gymnasium.register("Toy-v0", ToyHand)
