"""Typical postures by the paper's section 3: hold a finger, balance its tensions, record the motors."""

from itertools import product

import numpy as np
from scipy.optimize import nnls

from vpcore.data.arrays import Array
from vpcore.errors import InputError
from vpcore.hands.sim.design import Design, Finger
from vpcore.hands.sim.tendons import Tendons

TOLERANCE = 1e-4
"""Of a balanced tension, N."""


def typical_angles(finger: Finger) -> Array:
    """(postures, joints), rad: the corners of the finger's range, then points spread inside it.

    The two knuckles bend together, as a person's do.
    """
    corners = np.array(list(product([0.0, 1.0], repeat=3)))
    inside = (np.arange(finger.postures - len(corners))[:, None] * [0.819, 0.671, 0.550] + 0.5) % 1
    shares = np.concatenate([corners, inside])[:, [0, 1, 2, 2]]
    low, high = np.radians(finger.ranges).T
    return np.asarray(low + shares * (high - low))


def balance(design: Design, name: str, angles: Array) -> Array:
    """The positions (mm) of a finger's motors at which it stays at `angles` when let go."""
    # The procedure was done when the tendons were new; a later stretch does not change its record.
    new = design.mechanics.model_copy(update={"slack": 0.0})
    tendons = Tendons(design.model_copy(update={"fingers": {name: design.fingers[name]}, "mechanics": new}))
    missing = new.spring * angles - new.pretension * tendons.arms.sum(0)
    extra, unbalanced = nnls(tendons.arms.T, missing)
    wanted = new.pretension + extra
    if unbalanced > 1e-6 or wanted.max() >= new.tension_limit:
        raise InputError(
            f"simulation.fingers.{name}.tendons: they cannot hold the finger at "
            f"{np.degrees(angles).round().tolist()} degrees under the tension limit. "
            "Each joint needs tendons that pull it both ways."
        )
    while np.abs(error := wanted - tendons.tensions(angles)).max() > TOLERANCE:
        tendons.turn(tendons.motors + error / new.stiffness, np.inf, angles)
    # Stopping in the middle of the backlash makes the record independent of the side it was approached from.
    tendons.turn(tendons.pulleys, np.inf, angles)
    return tendons.motors


def typical_postures(design: Design) -> dict[str, list[list[float]]]:
    return {
        name: [balance(design, name, angles).round(3).tolist() for angles in typical_angles(finger)]
        for name, finger in design.fingers.items()
    }
