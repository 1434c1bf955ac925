"""What to collect."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from vpcore.control.explorer import EPISODE_STEPS
from vpcore.hands.opening import Hand, open_hand
from vpcore.settings import Settings
from vpstorage.store import Store
from vpstorage.workspace import Workspace

Seed = Annotated[int, Field(ge=0, lt=2**32)]


class CollectRequest(Settings):
    hand: str = "sim"
    store: str | None = None
    """By default, the hand's name."""
    episodes: PositiveInt | None = None
    seconds: PositiveFloat | None = None
    steps: PositiveInt = EPISODE_STEPS
    seed: Seed = 0
    workers: PositiveInt | None = None

    @model_validator(mode="after")
    def _has_one_end(self) -> Self:
        if (self.episodes is None) == (self.seconds is None):
            raise ValueError("give either --episodes N or --for DURATION")
        return self

    def check(self, workspace: Workspace) -> None:
        self.open(workspace, look=True)

    def open(self, workspace: Workspace, look: bool = False) -> tuple[Hand, Store]:
        """The hand's description, and its store, which is created if it is new.

        With `look`, the hand is first reset, which finds faults in its pictures.
        """
        path = self.store and workspace.store_path(self.store)
        with open_hand(self.hand) as hand:
            if look:
                hand.env.reset(seed=0)
        return hand, Store.for_hand(path or workspace.store_path(hand.spec.name), hand.spec)
