"""Goals whose joints are set one by one, with no regard to the synergies."""

from typing import Any

import numpy as np

from vpcore.control.loop import run_episode
from vpcore.data.episode import Episode, Origin
from vpcore.errors import InputError
from vpcore.hands.opening import Hand


def check_jointwise(hand: Hand) -> None:
    if not hasattr(hand.env.unwrapped, "draw_posture"):
        raise InputError(
            f"Hand '{hand.spec.name}' cannot make goals joint by joint. Its environment needs a method "
            "draw_posture(rng), which returns the motor targets that hold random joint angles."
        )


def hold_drawn_posture(hand: Hand, steps: int, origin: Origin) -> Episode:
    simulator: Any = hand.env.unwrapped
    # A child stream, since the hand is reset with the same seed.
    targets = simulator.draw_posture(np.random.default_rng(origin.seed).spawn(1)[0])
    return run_episode(hand, lambda images: targets, steps, origin).episode
