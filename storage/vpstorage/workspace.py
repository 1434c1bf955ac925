"""The folder that holds a user's stores, goals, runs and models."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from vpcore.errors import InputError, unknown
from vpcore.hands.opening import Hand
from vpcore.settings import check_name
from vpstorage.layout import MARK
from vpstorage.store import Store

if TYPE_CHECKING:
    from vpstorage.registry import Registry
    from vpstorage.tracking import Tracker


class Workspace:
    """Nothing is created until it is needed."""

    def __init__(self, root: str | Path | None = None) -> None:
        self.root = Path(root or os.environ.get("VP_WORKSPACE") or "vp-workspace").expanduser().resolve()
        if not next(folder for folder in (self.root, *self.root.parents) if folder.exists()).is_dir():
            raise InputError(f"The workspace {self.root} must be a folder, and a file is in its way.")

    def folder(self, *parts: str) -> Path:
        path = self.root.joinpath(*parts)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def store_path(self, store: str, shelf: str = "stores") -> Path:
        """A plain name lies in the workspace, unless only the current folder has such a store."""
        if "://" in store:
            raise InputError(f"{store}: this release keeps stores on local disks. Give a name or a path.")
        path = Path(store).expanduser()
        if os.sep in store:
            return path.resolve()
        shelved = self.root / shelf / store
        if (path / MARK).is_file() and not (shelved / MARK).is_file():
            return path.resolve()
        try:
            check_name(store)
        except ValueError as error:
            raise InputError(f"{error}. Or give a path, such as './{store}'.") from None
        return shelved

    def store_names(self, shelf: str = "stores") -> list[str]:
        return sorted(mark.parent.name for mark in (self.root / shelf).glob(f"*/{MARK}"))

    def store(self, store: str, shelf: str = "stores") -> Store:
        """Open an existing store by name or path."""
        path = self.store_path(store, shelf)
        if path.parent == self.root / shelf and not path.exists():
            kind, maker = ("goal set", "vp goals make") if shelf == "goals" else ("store", "vp collect")
            refusal = unknown(f"{kind} in {self.root}:", store, self.store_names(shelf))
            raise InputError(f"{refusal} '{maker}' makes one.")
        return Store(path)

    def attempts(self, hand: Hand) -> Store:
        """Where a hand's attempts at goals are kept, apart from all that is trained on."""
        return Store.for_hand(self.root / "attempts" / f"{hand.spec.name}-{hand.calibration}", hand.spec)

    # MLflow takes over a second to import, so only commands that need it do.

    @cached_property
    def tracker(self) -> "Tracker":
        from vpstorage.tracking import Tracker

        return Tracker(self.root)

    @cached_property
    def models(self) -> "Registry":
        from vpstorage.registry import Registry

        return Registry(self.tracker)
