"""The episode store: immutable episodes of one hand, safe with several writers."""

import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path, PurePath
from typing import Self

from filelock import FileLock

from vpcore.data.episode import Episode
from vpcore.data.spec import HandSpec
from vpcore.errors import InputError, VpError
from vpstorage.care import Care
from vpstorage.files import MARK, Files, Folder
from vpstorage.layout import Record, attributes_of, group_mark, read_episode, read_records, write_episode

FORMAT, VERSION = "visual-posturing-episodes", 1
LEARNED_FROM = ("random", "practice", "imported")


class DamagedEpisode(VpError):
    """An episode that no longer reads as it was written."""


def job_id(start: datetime | None = None, unique: str | None = None) -> str:
    """An id that sorts by time. By default it is a new one, of now."""
    return (
        f"{(start or datetime.now(UTC)).astimezone(UTC):%Y%m%dT%H%M%S%f}-{(unique or uuid.uuid4().hex)[-6:]}"
    )


def episode_id(job: str, index: int) -> str:
    return f"{job}-{index:07d}"


@dataclass(frozen=True)
class Place:
    """Where a store lies, or is to lie."""

    path: Path | str
    """A folder, or an s3:// URL."""
    files: Files

    @classmethod
    def of(cls, place: "Place | Path") -> "Place":
        return place if isinstance(place, Place) else cls(place, Folder(place))


class Store:
    def __init__(self, place: Place | Path) -> None:
        place = Place.of(place)
        self.path, self._files = place.path, place.files
        self.name = PurePath(self.path).name
        self.care = Care(self._files)
        mark = f"{self.path}/{MARK}"
        if not self._files.exists(MARK):
            raise InputError(f"{self.path} is not an episode store. 'vp collect --store' makes one.")
        try:
            attributes = attributes_of(self._files.read(MARK))
            if attributes["format"] != FORMAT:
                raise ValueError(attributes["format"])
            newer = attributes["version"] > VERSION
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{mark} is damaged, or does not describe an episode store.") from None
        if newer:
            raise InputError(
                f"{self.path} has format {FORMAT} version {attributes['version']}, and this release reads up "
                f"to version {VERSION}. Upgrade visual-posturing."
            )
        self.hand = HandSpec.parse(attributes.get("hand"), mark)

    @classmethod
    def for_hand(cls, place: Place | Path, hand: HandSpec) -> Self:
        """Open the store, or create it. A store of another hand is refused."""
        place = Place.of(place)
        if not place.files.exists(MARK):
            _create(place, hand)
        store = cls(place)
        difference = store.hand.mismatch(hand)
        if not difference and (store.hand.postures, store.hand.synergies) != (hand.postures, hand.synergies):
            difference = "the typical postures or the choice of synergies differ"
        if not difference and store.hand.name != hand.name:
            difference = "the names differ"
        if difference:
            raise InputError(
                f"Store {store.path} is for '{store.hand.name}', and this '{hand.name}' is another hand: "
                f"{difference}. Name a new store with --store."
            )
        return store

    def ids(self, prefix: str = "") -> list[str]:
        """Of the finished episodes, oldest job first."""
        return self._files.groups("episodes", prefix)

    def __contains__(self, id: str) -> bool:
        return self._files.exists(f"episodes/{id}/{MARK}")

    def record(self, id: str) -> Record:
        return self.records([id])[id]

    def records(self, ids: Sequence[str] | None = None) -> dict[str, Record]:
        """By default, of all episodes."""
        ids = self.ids() if ids is None else ids
        records, found = read_records(self._files, [f"episodes/{id}" for id in ids]), {}
        for id in ids:
            with self._naming_damage(id):
                found[id] = next(records)
        return found

    def learnable(self) -> dict[str, Record]:
        """The episodes that training may use."""
        aside = self.care.aside_ids()
        records = self.records([id for id in self.ids() if id not in aside])
        return {id: record for id, record in records.items() if record.origin.purpose in LEARNED_FROM}

    def read(self, id: str) -> Episode:
        with self._naming_damage(id):
            return read_episode(self._files, f"episodes/{id}")

    def add(self, id: str, episode: Episode) -> None:
        """The episode is durable when this returns. Whoever writes an id must be working on its job."""
        if id in self:
            raise VpError(f"Store {self.path} already has episode {id}, and episodes never change.")
        write_episode(self._files, f"episodes/{id}", episode)

    def select(self, ids: Sequence[str]) -> "Selection":
        return Selection(self, list(ids))

    def free_bytes(self) -> float:
        return self._files.free_bytes()

    def working_on(self, job: str) -> FileLock:
        """Held while a job writes, so that a retry waits for the attempt before it."""
        return self._files.lock(job)

    def claim_turn(self, seed: int, job: str) -> int:
        """How many jobs used this seed here before `job`. Episodes are drawn from both, so none repeats."""
        prefix = f"seed-{seed}-turn-"
        taken = sum(bool(re.fullmatch(rf"{prefix}\d+", name)) for name in self._files.names("jobs"))
        # A retry starts looking where its first attempt did, so neither reads the thousands before.
        first = int(self._files.claim(f"jobs/{job}.seed-{seed}", str(taken).encode()))
        claims = ((turn, self._files.claim(f"jobs/{prefix}{turn}", job.encode())) for turn in count(first))
        return next(turn for turn, holder in claims if holder == job.encode())

    @contextmanager
    def _naming_damage(self, id: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError, TypeError, OSError) as error:
            raise DamagedEpisode(
                f"Episode {id} is damaged: {error}. Restore {self.path}/episodes/{id} from a copy, "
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
        return {id: record.digest for id, record in self.store.records(self.ids).items()}


def _create(place: Place, hand: HandSpec) -> None:
    def ours(name: str) -> bool:  # from another writer that is creating the same store
        return name in ("episodes", "jobs") or name.startswith(MARK)

    files = place.files
    if (isinstance(place.path, Path) and place.path.is_file()) or not all(map(ours, files.names())):
        raise InputError(f"{place.path} exists and is not an episode store. Name a new or empty folder.")
    for group in ("episodes", "jobs"):
        files.write(f"{group}/{MARK}", group_mark({}))
    files.claim(
        MARK, group_mark({"format": FORMAT, "version": VERSION, "hand": hand.model_dump(mode="json")})
    )
