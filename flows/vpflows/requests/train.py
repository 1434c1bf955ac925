"""What to train."""

from collections import defaultdict

from vpcore.errors import InputError
from vpcore.methods import Method, find_method
from vpcore.settings import Name
from vpcore.training.recipe import check_enough
from vpflows.plugins import load_plugins
from vpflows.requests.base import Seed
from vpflows.requests.compute import TrainingRequest
from vpstorage.store import Selection
from vpstorage.workspace import Workspace


class TrainRequest(TrainingRequest):
    method: str
    store: str
    """A name, a path or an s3:// URL."""
    name: Name | None = None
    """Of the registered model; by default `<hand>-<method>`."""
    seed: Seed = 0

    def check_without_hand(self, workspace: Workspace) -> None:
        self.open(workspace)

    def open(self, workspace: Workspace) -> tuple[Method, Selection]:
        load_plugins(self.plugins)
        method = find_method(self.method)
        method = method.changed(({"rounds": 0} if method.learner else {}) | self.set)
        if method.practice.rounds:
            raise InputError("--set: practice needs the hand, and 'vp train' has only a store. Use 'vp run'.")
        self.hardware()
        store = workspace.store(self.store)
        motor_space = method.in_motor_space(store.hand)
        # One model has one set of synergies, so it takes the largest group that share their take-up.
        groups = defaultdict(list)
        for id, record in store.learnable().items():
            origin = record.origin
            if origin.motor_space == motor_space and origin.purpose != "practice":
                groups[str(origin.take_up)].append(id)
        ids = max(groups.values(), key=len, default=[])
        check_enough(len(ids), f"Store {store.path}", "vp collect" + " --no-synergies" * motor_space)
        return method, store.select(ids)
