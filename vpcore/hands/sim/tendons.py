"""Motors, backlash and elastic tendons: from motor positions to joint torques."""

import numpy as np
from scipy.linalg import block_diag

from vpcore.data.arrays import Array
from vpcore.hands.sim.design import Design
from vpcore.hands.sim.shapes import MM
from vpcore.hands.sim.wear import NEW, Wear


class Tendons:
    """Positions are millimetres of tendon reeled in, from where it is just taut on a straight finger."""

    def __init__(self, design: Design, wear: Wear = NEW) -> None:
        self.mechanics = design.mechanics
        self._slack = np.array(
            [
                np.inf if name in wear.snapped else self.mechanics.slack + wear.stretch
                for name in design.motors
            ]
        )
        self.arms: Array = block_diag(*(list(finger.tendons.values()) for finger in design.fingers.values()))
        """(motors, joints), mm"""
        self._friction_arms = self.mechanics.friction * np.abs(self.arms)
        self.motors = np.zeros(len(self.arms))
        self.pulleys = np.zeros(len(self.arms))
        """Each trails its motor by up to half the backlash."""

    def tensions(self, angles: Array) -> Array:
        """Newtons, never negative: a tendon cannot push."""
        stretch: Array = self.pulleys - self.arms @ angles - self._slack
        return np.maximum(stretch * self.mechanics.stiffness, 0)

    def turn(self, targets: Array, reach: Array | float, angles: Array) -> None:
        """Move each motor at most `reach` towards its target; at the tension limit it may only release."""
        mechanics = self.mechanics
        headroom = np.maximum(mechanics.tension_limit - self.tensions(angles), 0) / mechanics.stiffness
        self.motors = self.motors + np.minimum(
            np.maximum(targets - self.motors, -reach), np.minimum(reach, headroom)
        )
        play = mechanics.backlash / 2
        self.pulleys = np.minimum(np.maximum(self.pulleys, self.motors - play), self.motors + play)

    def loads(self, angles: Array, speeds: Array) -> tuple[Array, Array]:
        """The torque of tendons, return springs and damping at each joint, and its friction; N m."""
        tensions = self.tensions(angles)
        torques = tensions @ self.arms - self.mechanics.spring * angles - self.mechanics.damping * speeds
        return torques * MM, (tensions @ self._friction_arms + self.mechanics.dry_friction) * MM
