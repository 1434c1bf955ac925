"""The hand's rigid bodies in PyBullet."""

from itertools import combinations
from typing import Any

import numpy as np

from vpcore.data.arrays import Array
from vpcore.hands.sim.bullet import World
from vpcore.hands.sim.design import JOINTS, Design, Finger
from vpcore.hands.sim.shapes import MM, block, phalanx

TIME_STEP = 1 / 240
INERTIA = 1e-4
"""Of a link, kg m². It stands for the motors and tendons too, and keeps the explicit tendon forces stable."""
TAPER = (1.0, 0.94, 0.87, 0.8)
"""A finger's radius at its base, knuckles and tip."""
UPRIGHT = (0, 0, 0, 1)


class Skeleton:
    """Fingers that collide with each other and with the palm, moved by joint torques."""

    def __init__(self, world: World, design: Design) -> None:
        self._world = world
        world.setPhysicsEngineParameter(fixedTimeStep=TIME_STEP, deterministicOverlappingPairs=1)
        fingers = list(design.fingers.values())
        self._joints = list(range(JOINTS * len(fingers)))
        self._still = [0.0] * len(self._joints)
        self._tip_offsets = [(0, 0, finger.lengths[-1] * MM) for finger in fingers]
        self._body = self._build_fingers(fingers)
        for part in design.palm:
            self._add_obstacle(block(world, part, sides=8)[1], part.centre, part.rotation)
        self._untouched = world.saveState()

    def state(self) -> tuple[Array, Array]:
        """Joint angles (rad) and speeds (rad/s), finger by finger."""
        angles, speeds, *_ = zip(*self._world.getJointStates(self._body, self._joints), strict=True)
        return np.array(angles), np.array(speeds)

    def fingertips(self) -> Array:
        """(fingers, 3), metres."""
        last_links = self._joints[JOINTS - 1 :: JOINTS]
        links = self._world.getLinkStates(self._body, last_links, computeForwardKinematics=1)
        return np.array(
            [
                self._world.multiplyTransforms(link[4], link[5], offset, UPRIGHT)[0]
                for link, offset in zip(links, self._tip_offsets, strict=True)
            ]
        )

    def touching(self) -> bool:
        """Whether any two fingers press on each other."""
        return any(point[9] > 0 for point in self._world.getContactPoints(self._body, self._body))

    def place(self, angles: Array, speeds: Array) -> None:
        # Bullet remembers contacts, which would make what follows depend on what went before.
        self._world.restoreState(self._untouched)
        self._world.performCollisionDetection()
        for joint, angle, speed in zip(self._joints, angles, speeds, strict=True):
            self._world.resetJointState(self._body, joint, angle, speed)

    def advance(self, torques: Array, friction: Array) -> None:
        """One time step. Friction (N m) is a motor that tries to hold each joint still."""
        world, control = self._world, self._world.setJointMotorControlArray
        control(
            self._body,
            self._joints,
            world.VELOCITY_CONTROL,
            targetVelocities=self._still,
            forces=friction.tolist(),
        )
        control(self._body, self._joints, world.TORQUE_CONTROL, forces=torques.tolist())
        world.stepSimulation()

    def _build_fingers(self, fingers: list[Finger]) -> int:
        world = self._world
        links = [
            link for number, finger in enumerate(fingers) for link in self._links(finger, number * JOINTS)
        ]
        body = int(
            world.createMultiBody(
                baseMass=0,
                linkMasses=[0.01] * len(links),
                linkInertialFrameOrientations=[UPRIGHT] * len(links),
                linkJointTypes=[world.JOINT_REVOLUTE] * len(links),
                flags=world.URDF_USE_SELF_COLLISION,
                **{key: [link[key] for link in links] for key in links[0]},
            )
        )
        ranges = np.radians([limits for finger in fingers for limits in finger.ranges])
        for joint, (low, high) in enumerate(ranges):
            world.changeDynamics(body, joint, localInertiaDiagonal=[INERTIA] * 3)
            world.changeDynamics(body, joint, jointLowerLimit=low, jointUpperLimit=high)
        for first in self._joints[::JOINTS]:
            for a, b in combinations(range(first, first + JOINTS), 2):
                world.setCollisionFilterPair(body, body, a, b, 0)
        return body

    def _links(self, finger: Finger, first: int) -> list[dict[str, Any]]:
        """A shapeless link for abduction, then the three phalanges."""
        world = self._world
        links = [
            {
                "linkParentIndices": 0,
                "linkPositions": np.multiply(finger.base, MM).tolist(),
                "linkOrientations": world.getQuaternionFromEuler(np.radians(finger.rotation)),
                "linkJointAxis": (0, 1, 0),
                "linkInertialFramePositions": (0, 0, 0),
                "linkCollisionShapeIndices": -1,
                "linkVisualShapeIndices": -1,
            }
        ]
        lengths = np.multiply([0, *finger.lengths], MM)
        radii = np.multiply(TAPER, finger.radius * MM)
        for i, length in enumerate(lengths[1:]):
            capsule = world.createCollisionShape(
                world.GEOM_CAPSULE,
                radius=radii[i : i + 2].mean(),
                height=length,
                collisionFramePosition=(0, 0, length / 2),
            )
            links.append(
                {
                    "linkParentIndices": first + i + 1,
                    "linkPositions": (0, 0, lengths[i]),
                    "linkOrientations": UPRIGHT,
                    "linkJointAxis": (1, 0, 0),
                    "linkInertialFramePositions": (0, 0, length / 2),
                    "linkCollisionShapeIndices": capsule,
                    "linkVisualShapeIndices": phalanx(world, length, (radii[i], radii[i + 1]), finger.colour),
                }
            )
        return links

    def _add_obstacle(self, hull: Array, centre: tuple[float, ...], rotation: tuple[float, ...]) -> None:
        """An unseen solid: the cameras draw the palm once, with the rest of the still scene."""
        world = self._world
        solid = world.createMultiBody(
            baseCollisionShapeIndex=world.createCollisionShape(world.GEOM_MESH, vertices=hull.tolist()),
            baseVisualShapeIndex=phalanx(world, 1e-6, (1e-6, 1e-6), (0, 0, 0)),
            basePosition=np.multiply(centre, MM).tolist(),
            baseOrientation=world.getQuaternionFromEuler(np.radians(rotation)),
        )
        # A first phalanx is rooted inside the palm.
        for root in self._joints[1::JOINTS]:
            world.setCollisionFilterPair(self._body, solid, root, -1, 0)
