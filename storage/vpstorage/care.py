"""What a store keeps beside its episodes: which are set aside, and how each rig's last check went."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from pydantic import Field

from vpcore.errors import InputError, unknown
from vpcore.settings import Settings, fingerprint
from vpstorage.files import MARK, Files
from vpstorage.layout import attributes_of, group_mark


class Aside(Settings):
    """Episodes that are kept, but not trained on."""

    time: datetime
    reason: str
    episodes: list[str]


class RigState(Settings):
    """What the checks of one physical hand have found."""

    sound_at: datetime | None = None
    looks: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """Each view's coverage and brightness then."""
    recorded: dict[str, int] = Field(default_factory=dict)
    """How far each job had got then. Counts need no clock, which a power cut may have reset."""
    faults: list[str] = Field(default_factory=list)
    """Of the last check."""

    def vouches_for(self, id: str) -> bool:
        job, index = _split(id)
        return index < self.recorded.get(job, 0)


def jobs_so_far(ids: Iterable[str]) -> dict[str, int]:
    return {job: index + 1 for job, index in sorted(map(_split, ids))}


class Care:
    """Each note is a Zarr group with only attributes, so the store stays plain Zarr."""

    def __init__(self, files: Files) -> None:
        self._files = files

    def aside(self) -> dict[str, Aside]:
        """By name, oldest first."""
        return {
            name: Aside.parse(self._read("aside", name), f"aside/{name}") for name in self._names("aside")
        }

    def aside_ids(self) -> set[str]:
        return {id for batch in self.aside().values() for id in batch.episodes}

    def set_aside(self, name: str, ids: Sequence[str], reason: str) -> None:
        self._write("aside", name, Aside(time=datetime.now().astimezone(), reason=reason, episodes=list(ids)))

    def restore(self, name: str) -> Aside:
        aside = self.aside()
        if name not in aside:
            raise InputError(unknown("batch of episodes that are set aside:", name, aside))
        self._files.delete(f"aside/{name}/{MARK}")
        return aside[name]

    def rig(self, unit: str) -> RigState:
        name = fingerprint(unit)
        if not self._files.exists(f"rigs/{name}/{MARK}"):
            return RigState()
        return RigState.parse(self._read("rigs", name), f"rigs/{name}")

    def note_rig(self, unit: str, state: RigState) -> None:
        self._write("rigs", fingerprint(unit), state)

    def _names(self, shelf: str) -> list[str]:
        names = (name for name in self._files.names(shelf) if not name.startswith(MARK))
        return [name for name in names if self._files.exists(f"{shelf}/{name}/{MARK}")]

    def _read(self, shelf: str, name: str) -> object:
        try:
            return attributes_of(self._files.read(f"{shelf}/{name}/{MARK}"))
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"The store's {shelf}/{name}/{MARK} is damaged. Restore it from a copy."
            ) from None

    def _write(self, shelf: str, name: str, note: Settings) -> None:
        self._files.claim(f"{shelf}/{MARK}", group_mark({}))
        self._files.write(f"{shelf}/{name}/{MARK}", group_mark(note.model_dump(mode="json")))


def _split(id: str) -> tuple[str, int]:
    """An episode's job and number. An id of another form is a job of its own."""
    job, _, index = id.rpartition("-")
    return (job, int(index)) if index.isdecimal() else (id, 0)
