"""The rig check: a short reference motion that tells a broken rig from one that has only drifted.

Stretched tendons and a moved camera change where a motor takes the hand. Only a fault stops it from
changing the picture at all. So each motor is moved alone, and nothing is compared with earlier postures.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vpcore.control.controller import Controller
from vpcore.control.loop import Finished, run_episode
from vpcore.data.arrays import Array, Images, depth_key, foreground, frame
from vpcore.data.episode import Episode
from vpcore.data.seeds import derive_seed
from vpcore.data.spec import HandSpec
from vpcore.data.synergies import Synergies
from vpcore.evaluation.image_error import differing
from vpcore.hands.masking import EmptyView
from vpcore.hands.opening import Hand
from vpcore.progress import track

SWEEP = (0.4, 0.8, 1.2, 0.4, -0.4, -0.8, -1.2)
"""A motor's targets, where its typical range is -1 to 1. It goes no further once it is seen to work."""
MAX_HOLDS = 8
"""Steps allowed for the hand to come to rest in its middle posture."""
SEEN = 0.5
"""A motor works if it changes this percentage of the hand's pixels, above twice what changes at rest."""
RESTLESS = 5.0
"""A hand that still changes this percentage of its pixels at each step never comes to rest."""
DARK, EMPTY, CROWDED = 0.4, 0.3, 2.0
"""Shares of a view's usual brightness and coverage at which it is at fault."""


class Look(NamedTuple):
    """One view of the hand at rest."""

    coverage: float
    """The share of the view that the mask keeps."""
    brightness: float
    """The mean level within the mask, of 255."""


@dataclass(frozen=True)
class Findings:
    faults: list[str]
    looks: dict[str, Look] = field(default_factory=dict)
    pictures: dict[str, Images] = field(default_factory=dict)
    """What the cameras saw, by caption."""


def looks_of(images: Images, hand: HandSpec) -> dict[str, Look]:
    looks = {}
    for view in hand.views:
        kept = images[depth_key(view)] > 0 if hand.views[view].depth_range else foreground(images[view])
        looks[view] = Look(float(kept.mean()), float(images[view][kept].mean()) if kept.any() else 0.0)
    return looks


def check_rig(hand: Hand, usual: Mapping[str, Look]) -> Findings:
    """`usual` is how the views looked when the rig was last known to be sound."""
    try:
        rest, _ = hand.env.reset(seed=derive_seed("rig"))
    except EmptyView as empty:
        return Findings([f"the mask of view '{empty.view}' is empty: nothing lies within its depth_range"])
    looks, pictures = looks_of(rest, hand.spec), {"at rest": rest}
    faults = [fault for view, look in looks.items() if (fault := _view_fault(view, look, usual.get(view)))]
    if faults:
        return Findings(faults, looks, pictures)

    synergies = Synergies.of(hand.spec)
    reaches = np.abs(synergies.basis).sum(0)
    motors = {
        name: index
        for index, name in enumerate(hand.spec.motors)
        if reaches[index] > 1e-6 * (hand.spec.high[index] - hand.spec.low[index]) and name not in hand.unseen
    }
    dead, still = [], set(hand.spec.views)
    try:
        stillness = _Stillness(hand, synergies.centre)
        for name in track(list(motors), "Checking the rig"):
            probe = _Probe(stillness, np.diag(reaches)[motors[name]])
            episode = _move(hand, probe, stillness.holds + len(SWEEP) + 1, name)
            pictures[name] = frame(episode.images, -1)
            still -= _changing_views(episode, hand.spec)
            if probe.verdict is False:
                dead.append(name)
    except _Halted as halt:
        return Findings([str(halt)], looks, pictures)
    faults = _motor_faults(hand.spec, list(motors), dead)
    if len(dead) < len(motors):
        faults += [f"view '{view}' never changes: its camera may have frozen" for view in sorted(still)]
    return Findings(faults, looks, pictures)


class _Halted(Exception):
    """The hand ended an episode for a reason of its own."""


def _move(hand: Hand, controller: Controller, steps: int, name: str) -> Episode:
    origin = hand.origin("evaluation", controller="rig check", seed=derive_seed(f"rig/{name}"))
    episode = run_episode(hand, controller, steps, origin).episode
    if episode.stop_reason not in ("completed", "truncated"):
        raise _Halted(f"the hand stopped itself in the reference motion ({episode.stop_reason})")
    return episode


class _Stillness:
    """What the cameras show when the hand only holds its middle posture."""

    def __init__(self, hand: Hand, centre: Array) -> None:
        self.centre = centre

        def hold(name: str) -> list[Images]:
            episode = _move(hand, lambda images: centre, MAX_HOLDS + len(SWEEP), name)
            return [frame(episode.images, step) for step in range(episode.steps + 1)]

        self._frames = hold("hold")
        changes = [_change(after, before) for before, after in pairwise(self._frames)]
        self._noise = max(changes[-len(SWEEP) :])
        self._settles = self._noise < RESTLESS
        if self._settles:
            self.holds = next(step for step, change in enumerate(changes) if change <= self._noise + SEEN)
        else:  # it is compared with a replay of the hold instead, step by step
            self.holds, self._noise = 0, max(map(_change, hold("hold again"), self._frames))

    def is_broken_by(self, frames: list[Images]) -> bool:
        """Whether the last of an episode's frames so far shows more than holding would."""
        expected = frames[-2] if self._settles else self._frames[min(len(frames), len(self._frames)) - 1]
        return _change(frames[-1], expected) > 2 * self._noise + SEEN


class _Probe:
    """Holds the middle posture, then moves one motor a little at a time until the picture changes."""

    def __init__(self, stillness: _Stillness, reach: Array) -> None:
        self.verdict: bool | None = None
        """Whether the motor works; None if the hand cut the episode short."""
        self._stillness, self._reach, self._frames = stillness, reach, list[Images]()

    def __call__(self, images: Images) -> Array:
        self._frames.append(images)
        swept = len(self._frames) - 1 - self._stillness.holds
        seen = swept > 0 and self._stillness.is_broken_by(self._frames)
        if seen or swept == len(SWEEP):
            self.verdict = seen
            raise Finished
        return self._stillness.centre + (SWEEP[swept] if swept >= 0 else 0) * self._reach


def _change(images: Images, before: Images) -> float:
    """The percentage of the hand's pixels that differ, in the view that shows the most change."""
    return max(differing(picture, before[view]) for view, picture in images.items() if picture.ndim == 3)


def _changing_views(episode: Episode, hand: HandSpec) -> set[str]:
    return {view for view in hand.views if (episode.images[view] != episode.images[view][0]).any()}


def _view_fault(view: str, look: Look, usual: Look | None) -> str | None:
    if not look.coverage:
        return f"the mask of view '{view}' is empty: the hand is out of sight, or the room is dark"
    if usual and look.brightness < DARK * usual.brightness:
        share = look.brightness / usual.brightness
        return f"the room is dark: view '{view}' has {share:.0%} of its usual light"
    if usual and not EMPTY * usual.coverage <= look.coverage <= CROWDED * usual.coverage:
        state = "nearly empty" if look.coverage < usual.coverage else "crowded by something else"
        return (
            f"the mask of view '{view}' is {state}: it keeps {look.coverage:.1%} of the picture, "
            f"and usually {usual.coverage:.1%}"
        )
    return None


def _motor_faults(hand: HandSpec, tried: list[str], dead: list[str]) -> list[str]:
    if len(tried) > 1 and dead == tried:
        return ["no motor moves the hand: the motors may have no power, or the cameras have frozen"]
    faults = []
    for finger, motors in hand.motor_slices().items():
        own = [name for name in hand.motors[motors] if name in tried]
        if own and set(own) <= set(dead):
            faults.append(f"finger '{finger}' is dead: none of its motors moves it")
        else:
            faults += [
                f"motor {name} no longer moves finger '{finger}': its tendon has snapped, or is very slack"
                for name in own
                if name in dead
            ]
    return faults
