"""The episode store: immutable episodes of one hand, safe with several writers."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Self

from filelock import FileLock

from vpcore.data.episode import Episode
from vpcore.data.spec import HandSpec
from vpcore.errors import InputError, VpError
from vpstorage.durable import publish, sync_folder
from vpstorage.layout import MARK, Record, read_attributes, read_episode, write_episode, write_group

FORMAT, VERSION = "visual-posturing-episodes", 1


class DamagedEpisode(VpError):
    """An episode that no longer reads as it was written."""


def job_id(start: datetime | None = None, unique: str | None = None) -> str:
    """An id that sorts by time. By default it is a new one, of now."""
    return (
        f"{(start or datetime.now(UTC)).astimezone(UTC):%Y%m%dT%H%M%S%f}-{(unique or uuid.uuid4().hex)[-6:]}"
    )


def episode_id(job: str, index: int) -> str:
    return f"{job}-{index:07d}"


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not (path / MARK).is_file():
            raise InputError(f"{path} is not an episode store. 'vp collect --store' makes one.")
        try:
            attributes = read_attributes(path)
            if attributes["format"] != FORMAT:
                raise ValueError(attributes["format"])
            newer = attributes["version"] > VERSION
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path / MARK} is damaged, or does not describe an episode store.") from None
        if newer:
            raise InputError(
                f"{path} has format {FORMAT} version {attributes['version']}, and this release reads up to "
                f"version {VERSION}. Upgrade visual-posturing."
            )
        self.hand = HandSpec.parse(attributes.get("hand"), path / MARK)

    @classmethod
    def for_hand(cls, path: Path, hand: HandSpec) -> Self:
        """Open the store, or create it. A store of another hand is refused."""
        if not (path / MARK).exists():
            _create(path, hand)
        store = cls(path)
        difference = store.hand.mismatch(hand)
        if not difference and (store.hand.postures, store.hand.synergies) != (hand.postures, hand.synergies):
            difference = "the typical postures or the choice of synergies differ"
        if not difference and store.hand.name != hand.name:
            difference = "the names differ"
        if difference:
            raise InputError(
                f"Store {path} is for '{store.hand.name}', and this '{hand.name}' is another hand: "
                f"{difference}. Name a new store with --store."
            )
        return store

    def ids(self) -> list[str]:
        """Of the finished episodes, oldest job first."""
        return sorted(mark.parent.name for mark in (self.path / "episodes").glob(f"*/{MARK}"))

    def __contains__(self, id: str) -> bool:
        return (self._folder(id) / MARK).exists()

    def record(self, id: str) -> Record:
        with self._naming_damage(id):
            return Record.model_validate(read_attributes(self._folder(id)))

    def records(self) -> dict[str, Record]:
        return {id: self.record(id) for id in self.ids()}

    def read(self, id: str) -> Episode:
        with self._naming_damage(id):
            return read_episode(self._folder(id), self.record(id))

    def add(self, id: str, episode: Episode) -> None:
        """The episode is on disk when this returns. Whoever writes an id must be working on its job."""
        if id in self:
            raise VpError(f"Store {self.path} already has episode {id}, and episodes never change.")
        write_episode(self._folder(id), episode)

    def select(self, ids: Sequence[str]) -> "Selection":
        return Selection(self, list(ids))

    def working_on(self, job: str) -> FileLock:
        """Held while a job writes, so that a retry waits for the attempt before it."""
        return FileLock(self.path / "jobs" / f"{job}.lock")

    def claim_turn(self, seed: int, job: str) -> int:
        """How many jobs used this seed here before `job`. Episodes are drawn from both, so none repeats."""
        with self.working_on("claims"):
            for turn in count():
                claim = self.path / "jobs" / f"seed-{seed}-turn-{turn}"
                if not claim.exists():
                    publish(claim, job.encode())
                if claim.read_text() == job:
                    break
        return turn

    def _folder(self, id: str) -> Path:
        return self.path / "episodes" / id

    @contextmanager
    def _naming_damage(self, id: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError, TypeError, OSError) as error:
            raise DamagedEpisode(
                f"Episode {id} is damaged: {error}. Restore {self._folder(id)} from a copy, "
                "or move it out of the store."
            ) from error


@dataclass(frozen=True)
class Selection:
    """Some of a store's episodes, read on demand."""

    store: Store
    ids: Sequence[str]

    @property
    def hand(self) -> HandSpec:
        return self.store.hand

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> Episode:
        return self.store.read(self.ids[index])

    def digests(self) -> dict[str, str]:
        return {id: self.store.record(id).digest for id in self.ids}


def _create(path: Path, hand: HandSpec) -> None:
    def ours(entry: Path) -> bool:  # from another writer that is creating the same store
        return entry.name in ("episodes", "jobs") or entry.name.startswith(MARK)

    if path.exists() and (path.is_file() or not all(map(ours, path.iterdir()))):
        raise InputError(f"{path} exists and is not an episode store. Name a new or empty folder.")
    for group in ("episodes", "jobs"):
        (path / group).mkdir(parents=True, exist_ok=True)
    with FileLock(path / "jobs" / "claims.lock"):
        if not (path / MARK).exists():
            write_group(path / "episodes", {})
            write_group(path / "jobs", {})
            write_group(path, {"format": FORMAT, "version": VERSION, "hand": hand.model_dump(mode="json")})
            sync_folder(path.parent)
