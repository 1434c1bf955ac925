"""One episode as one Zarr group. docs/store.md describes the format."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import LocalStore, MemoryStore

from vpcore.data.arrays import Array
from vpcore.data.episode import Episode, Origin
from vpcore.settings import Settings
from vpstorage.durable import publish, sync_folder, write_synced

MARK = "zarr.json"
"""A group's metadata. It is written last, so an episode counts once it exists."""


class Record(Settings):
    """What is known of an episode without reading its arrays."""

    origin: Origin
    steps: int
    stop_reason: str
    digest: str
    arrays: list[str]


def write_group(folder: Path, attributes: dict[str, Any]) -> None:
    metadata = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    publish(folder / MARK, json.dumps(metadata, indent=1).encode())


def read_attributes(folder: Path) -> Any:
    return json.loads((folder / MARK).read_bytes())["attributes"]


def write_episode(folder: Path, episode: Episode) -> None:
    arrays = episode.arrays()
    folder.mkdir(exist_ok=True)
    for name, values in arrays.items():
        _write_array(folder / _node(name), values)
    sync_folder(folder)
    record = Record(
        origin=episode.origin,
        steps=episode.steps,
        stop_reason=episode.stop_reason,
        digest=episode.digest(),
        arrays=list(arrays),
    )
    write_group(folder, record.model_dump(mode="json"))
    sync_folder(folder.parent)


def read_episode(folder: Path, record: Record) -> Episode:
    """Raises ValueError if anything differs from what was written."""
    arrays = {name: _read_array(folder / _node(name)) for name in record.arrays}
    episode = Episode.from_arrays(arrays, record.origin, record.stop_reason)
    if episode.digest() != record.digest:
        raise ValueError("its content does not match its digest")
    return episode


def _node(name: str) -> str:
    """Views and readings may have any name, but a Zarr node may not."""
    return quote(name, safe="")


def _write_array(folder: Path, values: Array) -> None:
    files: dict[str, Any] = {}
    zarr.create_array(
        MemoryStore(files),
        data=values,
        chunks=values.shape,
        compressors=[ZstdCodec(level=3), Crc32cCodec()],
        chunk_key_encoding={"name": "default", "separator": "."},
        config={"write_empty_chunks": True},
    )
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        write_synced(folder / name, content.to_bytes())
    sync_folder(folder)


def _read_array(folder: Path) -> Array:
    try:
        array = zarr.open_array(LocalStore(folder, read_only=True), mode="r", zarr_format=3)
        # Zarr reads a missing chunk as zeros, which would pass for a masked frame.
        if not (folder / array.metadata.encode_chunk_key((0,) * array.ndim)).is_file():
            raise FileNotFoundError("its chunk is missing")
        values: Array = array[...]  # type: ignore[assignment]
    except Exception as error:  # damaged metadata fails in many ways
        raise ValueError(f"array '{folder.name}': {error}") from error
    return values
