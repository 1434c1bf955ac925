"""Writing a request so that it means the same later, in another process and another folder."""

from pathlib import Path
from typing import Any

from vpcore.hands.file import BUNDLED, locate_hand
from vpflows.plugins import locate_plugin
from vpflows.requests.base import Request
from vpstorage.goals import SHELF
from vpstorage.workspace import Workspace


def anchored(request: Request, workspace: Workspace) -> dict[str, Any]:
    """Paths become absolute, or relative to the workspace, where a worker's run starts, if they lie in it."""

    def store(name: str, shelf: str) -> str:
        path = workspace.place(name, shelf).path
        return name if path == workspace.root / shelf / name and "/" not in name else workspace.portable(path)

    values = request.model_dump(mode="json", exclude_defaults=True)
    for part in (values, values.get("experiment", {})):
        if part.get("hand") not in (None, *BUNDLED):
            part["hand"] = workspace.portable(locate_hand(part["hand"]))
        for key, shelf in (("store", "stores"), ("goal_set", SHELF)):
            if key in part:
                part[key] = store(part[key], shelf)
    if "model" in values and (Path(values["model"]).expanduser() / "model.json").exists():
        values["model"] = workspace.portable(Path(values["model"]).expanduser().resolve())
    if "plugins" in values:
        values["plugins"] = [workspace.portable(Path(*locate_plugin(name))) for name in values["plugins"]]
    return values
