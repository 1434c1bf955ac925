"""Checking an environment against its hand file, and describing the two as one `HandSpec`."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from vpcore.data.arrays import DEPTH_SUFFIX, depth_key
from vpcore.data.spec import HandSpec, ViewSpec
from vpcore.data.synergies import Synergies
from vpcore.errors import InputError, unknown
from vpcore.hands.file import HandFile
from vpcore.hands.postures_csv import read_postures
from vpcore.hands.sim.postures import typical_postures


def describe(env: gymnasium.Env[Any, Any], file: HandFile, path: Path) -> HandSpec:
    box = _action_box(env.action_space, file, path)
    if file.postures:
        postures = read_postures(path.parent / file.postures, file.motors)
    else:
        postures = typical_postures(file.simulation) if file.simulation else {}
    spec = HandSpec(
        name=file.name,
        fingers=file.motors,
        low=box.low.tolist(),
        high=box.high.tolist(),
        views=_views(env.observation_space, file, path),
        postures=postures,
        synergies=file.synergies,
    )
    _check_postures(spec, path.parent / file.postures if file.postures else path)
    return spec


def _action_box(space: spaces.Space[Any], file: HandFile, path: Path) -> spaces.Box:
    if not (isinstance(space, spaces.Box) and len(space.shape) == 1 and space.is_bounded()):
        raise InputError(
            f"{path}: gymnasium: the action space must be a flat Box with finite bounds, not {space}."
        )
    named = sum(map(len, file.motors.values()))
    if named != space.shape[0]:
        raise InputError(
            f"{path}: fingers: {named} motors are named, but the action space has {space.shape[0]}. "
            "Name each one, in the order of the action vector."
        )
    return space


def _views(space: spaces.Space[Any], file: HandFile, path: Path) -> dict[str, ViewSpec]:
    rule = (
        "the observation must be a Dict of uint8 (H, W, 3) images, each with an optional float '<view>_depth'"
    )
    if not isinstance(space, spaces.Dict) or not space.spaces:
        raise InputError(f"{path}: gymnasium: {rule}, not {space}.")
    views = {}
    for name, image in space.items():
        if name.endswith(DEPTH_SUFFIX) and name.removesuffix(DEPTH_SUFFIX) in space.spaces:
            continue
        shape, depth = image.shape or (), space.get(depth_key(name))
        if image.dtype != np.uint8 or len(shape) != 3 or shape[2] != 3:
            raise InputError(f"{path}: gymnasium: {rule}; '{name}' is {image.dtype} {shape}.")
        if depth is not None and (np.dtype(depth.dtype).kind != "f" or (depth.shape or ())[:2] != shape[:2]):
            raise InputError(
                f"{path}: gymnasium: '{depth_key(name)}' must be float metres of shape {shape[:2]}."
            )
        depth_range = file.views[name].depth_range if name in file.views else None
        if depth_range and depth is None:
            raise InputError(f"{path}: views.{name}.depth_range needs an observation '{depth_key(name)}'.")
        views[name] = ViewSpec(
            height=shape[0], width=shape[1], depth=depth is not None, depth_range=depth_range
        )
    for name in file.views:
        if name not in views:
            raise InputError(f"{path}: views: {unknown('view', name, views)}")
    return views


def _check_postures(spec: HandSpec, source: Path) -> None:
    low, high = np.array(spec.low), np.array(spec.high)
    margin = 1e-3 * (high - low)  # for rounding in the file
    for finger, motors in spec.motor_slices().items():
        for posture in spec.postures.get(finger, []):
            outside = (posture < (low - margin)[motors]) | (posture > (high + margin)[motors])
            if outside.any():
                first = int(outside.argmax())
                raise InputError(
                    f"{source}: a posture sets {finger}.{spec.fingers[finger][first]} to {posture[first]:g}, "
                    f"outside its bounds of {low[motors][first]:g} to {high[motors][first]:g}. "
                    "Postures are in the unit of the action space."
                )
    if Synergies.of(spec).size == 0:
        raise InputError(f"{source}: the postures are all the same, so the hand could never move.")
