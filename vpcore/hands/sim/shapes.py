"""Meshes with few triangles: the software renderer's time grows with their number."""

import numpy as np

from vpcore.data.arrays import Array
from vpcore.hands.sim.bullet import World
from vpcore.hands.sim.design import Colour, Part

MM = 1e-3


def phalanx(world: World, length: float, radii: tuple[float, float], colour: Colour) -> int:
    """The look of a tapered capsule from the origin along +z; metres."""
    latitudes = np.radians([-90, -45, 0, 0, 30, 60, 90])
    normals = _sphere(latitudes, sides=10)
    at_tip = (np.arange(len(latitudes)) >= 3)[:, None, None]
    points = normals * np.where(at_tip, radii[1], radii[0]) + at_tip * np.array([0, 0, length])
    return _visual(world, points, normals, colour)


def block(world: World, part: Part, sides: int) -> tuple[int, Array]:
    """The look of a superellipsoid about the origin, and its vertices (n, 3) in metres."""
    sphere = _sphere(np.linspace(-np.pi / 2, np.pi / 2, sides // 2 + 1), sides)
    half = np.array(part.size) * MM / 2
    points = np.sign(sphere) * np.abs(sphere) ** (1 - part.squareness) * half
    normals = np.sign(sphere) * np.abs(sphere) ** (1 + part.squareness) / half
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    return _visual(world, points, normals, part.colour), points.reshape(-1, 3)


def _sphere(latitudes: Array, sides: int) -> Array:
    """Unit vectors (rings, sides, 3)."""
    up, around = np.meshgrid(latitudes, np.arange(sides) * 2 * np.pi / sides, indexing="ij")
    return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1).round(12)


def _visual(world: World, points: Array, normals: Array, colour: Colour) -> int:
    rings, sides, _ = points.shape
    here = np.arange(rings * sides).reshape(rings, sides)
    beside = np.roll(here, -1, axis=1)
    # The first and last rings are poles, where one triangle of each pair would have no area.
    lower = np.stack([here[1:-1], beside[1:-1], beside[2:]], -1)
    upper = np.stack([here[:-2], beside[1:-1], here[1:-1]], -1)
    return int(
        world.createVisualShape(
            world.GEOM_MESH,
            vertices=points.reshape(-1, 3).tolist(),
            normals=normals.reshape(-1, 3).tolist(),
            uvs=[[0, 0]] * (rings * sides),
            indices=np.concatenate([lower, upper]).ravel().tolist(),
            rgbaColor=[*colour, 1],
            specularColor=[0.1, 0.1, 0.1],
        )
    )
