"""The folder that holds a user's stores, goals, runs and models."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from vpcore.errors import InputError, needs_extra, unknown
from vpcore.hands.opening import Hand
from vpcore.settings import check_name
from vpstorage.config import Config
from vpstorage.files import MARK
from vpstorage.journal import Journal
from vpstorage.store import Place, Store

if TYPE_CHECKING:
    from vpstorage.registry import Registry
    from vpstorage.tracking import Tracker


class Workspace:
    """Nothing is created until it is needed."""

    def __init__(self, root: str | Path | None = None, tracking_uri: str | None = None) -> None:
        self.root = Path(root or os.environ.get("VP_WORKSPACE") or "vp-workspace").expanduser().resolve()
        if not next(folder for folder in (self.root, *self.root.parents) if folder.exists()).is_dir():
            raise InputError(f"The workspace {self.root} must be a folder, and a file is in its way.")
        self.tracking_uri = (
            os.environ.get("MLFLOW_TRACKING_URI", "") if tracking_uri is None else tracking_uri
        )
        """Empty for the MLflow that is embedded in the workspace."""
        self.journal = Journal(self.root / "journal")

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker logs where the flow does, but may keep its files in a workspace of its own."""
        return _on_a_worker, (str(self.root), self.tracking_uri)

    @cached_property
    def config(self) -> Config:
        return Config.of(self.root)

    def folder(self, *parts: str) -> Path:
        path = self.root.joinpath(*parts)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def lock(self, name: str) -> FileLock:
        return FileLock(self.root / "locks" / f"{name}.lock")

    def place(self, store: str, shelf: str = "stores") -> Place:
        """A plain name lies in the workspace, unless only the current folder has such a store."""
        if "://" in store:
            with needs_extra("s3", f"Store {store}"):
                from vpstorage.bucket import Bucket

            url = store.rstrip("/")
            return Place(url, Bucket(url, self))
        path = Path(store).expanduser()
        shelved = self.root / shelf / store
        if os.sep in store or ((path / MARK).is_file() and not (shelved / MARK).is_file()):
            return Place.of(path.resolve())
        try:
            check_name(store)
        except ValueError as error:
            raise InputError(f"{error}. Or give a path, such as './{store}'.") from None
        return Place.of(shelved)

    def portable(self, path: Path | str) -> str:
        """A path or URL, written so that it survives a move: from the workspace, if it lies inside."""
        inside = isinstance(path, Path) and path.is_relative_to(self.root)
        return f"./{Path(path).relative_to(self.root)}" if inside else str(path)

    def store_names(self, shelf: str = "stores") -> list[str]:
        return sorted(mark.parent.name for mark in (self.root / shelf).glob(f"*/{MARK}"))

    def store(self, store: str, shelf: str = "stores") -> Store:
        """Open an existing store by name, path or URL."""
        place = self.place(store, shelf)
        if Path(place.path).parent == self.root / shelf and not Path(place.path).exists():
            kind, maker = ("goal set", "vp goals make") if shelf == "goals" else ("store", "vp collect")
            refusal = unknown(f"{kind} in {self.root}:", store, self.store_names(shelf))
            raise InputError(f"{refusal} '{maker}' makes one.")
        return Store(place)

    def attempts(self, hand: Hand) -> Store:
        """Where a hand's attempts at goals are kept, apart from all that is trained on."""
        return Store.for_hand(self.root / "attempts" / f"{hand.spec.name}-{hand.calibration}", hand.spec)

    # MLflow takes over a second to import, so only commands that need it do.

    @cached_property
    def tracker(self) -> "Tracker":
        from vpstorage.tracking import Tracker

        return Tracker(self.root, self.tracking_uri)

    @cached_property
    def models(self) -> "Registry":
        from vpstorage.registry import Registry

        return Registry(self.tracker)


def _on_a_worker(root: str, tracking_uri: str) -> Workspace:
    return Workspace(root if Path(root).is_dir() else None, tracking_uri)
