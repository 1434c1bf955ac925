"""What to train."""

from typing import Any

from pydantic import Field

from vpcore.methods import Method, find_method
from vpcore.models.device import pick_device
from vpcore.settings import Name, Settings
from vpcore.training.recipe import check_enough
from vpflows.plugins import load_plugins
from vpflows.requests.collect import Seed
from vpstorage.store import Selection
from vpstorage.workspace import Workspace

LEARNED_FROM = ("random", "practice", "imported")


class TrainRequest(Settings):
    method: str
    store: str
    name: Name | None = None
    """Of the registered model; by default `<hand>-<method>`."""
    set: dict[str, Any] = Field(default_factory=dict)
    seed: Seed = 0
    device: str = "auto"
    plugins: list[str] = Field(default_factory=list)

    def check(self, workspace: Workspace) -> None:
        self.open(workspace)

    def open(self, workspace: Workspace) -> tuple[Method, Selection]:
        load_plugins(self.plugins)
        method = find_method(self.method).changed(self.set)
        pick_device(self.device)
        store = workspace.store(self.store)
        ids = [id for id, record in store.records().items() if record.origin.purpose in LEARNED_FROM]
        check_enough(len(ids), f"Store {store.path}")
        return method, store.select(ids)
