"""The baseline that every method must beat: it ignores the goal."""

from vpcore.control.controller import Controller, Task
from vpcore.data.spec import HandSpec
from vpcore.data.synergies import Synergies
from vpcore.settings import Settings


def hold_middle(hand: HandSpec, synergies: Synergies, settings: Settings, task: Task) -> Controller:
    return lambda images: synergies.centre
