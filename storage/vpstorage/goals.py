"""Goal sets: stores of episodes whose last observation is a goal."""

from typing import Literal

from vpcore.errors import InputError
from vpcore.hands.opening import Hand
from vpstorage.store import Selection, Store
from vpstorage.workspace import Workspace

SHELF = "goals"
Split = Literal["practice", "validation", "test"]


def standard_name(hand: Hand, split: str) -> str:
    """A new calibration has a new name, so its goals are made anew."""
    return f"{hand.spec.name}-{split}-{hand.calibration}"


def open_goals(workspace: Workspace, name: str) -> Selection:
    """By name or path."""
    store = workspace.store(name, SHELF)
    ids = [id for id, record in store.records().items() if record.origin.purpose == "goal"]
    if not ids:
        raise InputError(f"{store.path} holds no goals. 'vp goals make' makes some.")
    return store.select(ids)


def check_goals_fit(store: Store, hand: Hand) -> None:
    """Pictures from before a hand was changed show postures that it may never take again."""
    difference = store.hand.mismatch(hand.spec)
    if not difference and any(
        record.origin.calibration != hand.calibration for record in store.records().values()
    ):
        difference = "the hand file or its calibration has changed"
    if difference:
        raise InputError(
            f"Goal set {store.path} was not made on '{hand.spec.name}' as it is now: {difference}. "
            "Make a new set with 'vp goals make NAME'."
        )
