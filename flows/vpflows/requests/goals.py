"""Which goals to make."""

from pydantic import PositiveInt

from vpcore.control.explorer import GOAL_JUMPS
from vpcore.errors import InputError
from vpcore.hands.opening import Hand, inspect_hand
from vpcore.settings import Settings
from vpflows.collector import Job
from vpstorage.goals import SHELF, Split, check_goals_fit, standard_name
from vpstorage.store import Store
from vpstorage.workspace import Workspace

GOALS = 40


class GoalsRequest(Settings):
    hand: str = "sim"
    name: str | None = None
    """By default, the hand's standard set for the split."""
    goals: PositiveInt = GOALS
    split: Split = "test"

    def check(self, workspace: Workspace) -> None:
        self.job(workspace, inspect_hand(self.hand))

    def job(self, workspace: Workspace, hand: Hand) -> Job:
        """Goal i of a split is always drawn from the same seed, so a larger set extends a smaller one."""
        path = workspace.store_path(self.name or standard_name(hand, self.split), SHELF)
        store = Store.for_hand(path, hand.spec)
        check_goals_fit(store, hand)
        job = Job(self.split, hand.path, store, f"goal/{self.split}", GOAL_JUMPS, "goal", jump_share=1)
        if job.ids() != store.ids():
            raise InputError(f"{path} holds other episodes than {self.split} goals. Choose another name.")
        return job
