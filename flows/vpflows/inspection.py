"""Checking a rig, and keeping what a broken one recorded out of training."""

from collections.abc import Callable
from datetime import datetime

from vpcore.data.arrays import Images
from vpcore.errors import VpError
from vpcore.evaluation.rig import Look, check_rig
from vpcore.hands.opening import Hand, open_hand
from vpflows.steps import step
from vpstorage.care import RigState, jobs_so_far
from vpstorage.store import Store, job_id


class BrokenRig(VpError):
    def __init__(self, message: str, pictures: dict[str, Images] | None = None) -> None:
        super().__init__(message)
        self.pictures = pictures or {}
        """What the cameras saw, by caption."""


@step
def inspect_rig(hand: Hand, store: Store) -> None:
    """Replay the reference motion. A fault sets aside this unit's episodes since its last good check."""
    state, ids = store.care.rig(hand.unit), store.ids()
    with open_hand(hand.path) as opened:
        findings = check_rig(opened, {view: Look(*look) for view, look in state.looks.items()})
    if not findings.faults:
        sound = RigState(
            sound_at=datetime.now().astimezone(), looks=findings.looks, recorded=jobs_so_far(ids)
        )
        store.care.note_rig(hand.unit, sound)
        return
    cause = "; ".join(findings.faults)
    message = f"The rig of '{hand.spec.name}' is at fault: {cause}."
    message += set_aside(store, hand, lambda id: not state.vouches_for(id), f"a broken rig: {cause}")
    store.care.note_rig(hand.unit, state.model_copy(update={"faults": findings.faults}))
    raise BrokenRig(
        f"{message} Nothing more is collected into {store.name} until the rig passes its check.",
        findings.pictures,
    )


def require_mended(hand: Hand, store: Store) -> None:
    """A rig that was found broken is not driven on until it passes."""
    if store.care.rig(hand.unit).faults:
        inspect_rig(hand, store)


def set_aside(store: Store, hand: Hand, which: Callable[[str], bool], reason: str) -> str:
    """Keep some of a unit's episodes out of training. Returns a sentence that says so, if there are any."""
    ids = [id for id, record in store.learnable().items() if record.origin.unit == hand.unit and which(id)]
    if not ids:
        return ""
    store.care.set_aside(job_id(), ids, reason)
    return f" {len(ids)} episodes are set aside; 'vp store info' lists them."
