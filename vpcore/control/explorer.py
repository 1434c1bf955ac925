"""Random motion, for training episodes and for goals."""

import numpy as np

from vpcore.control.loop import run_episode
from vpcore.data.arrays import Array, Images
from vpcore.data.episode import Episode, Origin
from vpcore.data.synergies import Synergies
from vpcore.hands.opening import Hand

EPISODE_STEPS = 25
GOAL_JUMPS = 4
"""A goal is where this many jumps to anywhere in the range leave the hand, backlash and contacts included."""
JUMP_SHARE = 0.3
NUDGES = (0.015, 0.25)
"""The least and greatest deviation of a small move, where actions span [-1, 1]."""


class Explorer:
    """Jumps anywhere in the range, mixed with small moves that show a model the backlash."""

    def __init__(self, synergies: Synergies, seed: int, jump_share: float = JUMP_SHARE) -> None:
        self._synergies, self._jump_share = synergies, jump_share
        # A child stream, since the hand is reset with the same seed.
        self._rng = np.random.default_rng(seed).spawn(1)[0]
        self._action: Array | None = None

    def __call__(self, images: Images) -> Array:
        rng, size = self._rng, self._synergies.size
        if self._action is None or rng.random() < self._jump_share:
            self._action = rng.uniform(-1, 1, size)
        else:
            deviation = np.exp(rng.uniform(*np.log(NUDGES)))
            self._action = np.clip(self._action + rng.normal(0, deviation, size), -1, 1)
        return self._synergies.decode(self._action)


def explore(hand: Hand, steps: int, origin: Origin, jump_share: float) -> Episode:
    assert origin.seed is not None
    synergies = Synergies.of(hand.spec, origin.take_up, origin.motor_space)
    return run_episode(hand, Explorer(synergies, origin.seed, jump_share), steps, origin).episode
