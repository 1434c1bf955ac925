"""One episode as one Zarr group. docs/store.md describes the format."""

import json
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

import zarr
from zarr.buffer.cpu import Buffer
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import MemoryStore

from vpcore.data.arrays import Array
from vpcore.data.episode import Episode, Origin
from vpcore.settings import Settings
from vpstorage.files import MARK, Files


class Record(Settings):
    """What is known of an episode without reading its arrays."""

    origin: Origin
    steps: int
    stop_reason: str
    digest: str
    arrays: list[str]


def group_mark(attributes: dict[str, Any]) -> bytes:
    return json.dumps({"zarr_format": 3, "node_type": "group", "attributes": attributes}, indent=1).encode()


def attributes_of(mark: bytes) -> Any:
    return json.loads(mark)["attributes"]


def write_episode(files: Files, folder: str, episode: Episode) -> None:
    arrays = episode.arrays()
    record = Record(
        origin=episode.origin,
        steps=episode.steps,
        stop_reason=episode.stop_reason,
        digest=episode.digest(),
        arrays=list(arrays),
    )
    encoded = {
        f"{_node(name)}/{file}": content
        for name, values in arrays.items()
        for file, content in _encode(values).items()
    }
    files.write_group(folder, encoded, group_mark(record.model_dump(mode="json")))


def read_records(files: Files, folders: Sequence[str]) -> Iterator[Record]:
    keys = [f"{folder}/{MARK}" for folder in folders]
    for key, mark in zip(keys, files.read_fixed(keys), strict=True):
        try:
            yield Record.model_validate(attributes_of(mark))
        except Exception:
            files.forget([key])
            raise


def read_episode(files: Files, folder: str) -> Episode:
    """Raises ValueError or OSError if anything is missing, or differs from what was written."""
    (record,) = read_records(files, [folder])
    nodes = {name: f"{folder}/{_node(name)}" for name in record.arrays}
    keys = [f"{node}/{MARK}" for node in nodes.values()]
    try:
        marks = list(files.read_fixed(keys))
        # Zarr would read a missing chunk as zeros, which passes for a masked frame. So each is asked for.
        chunk_keys = [f"{node}/{_chunk(mark)}" for node, mark in zip(nodes.values(), marks, strict=True)]
        keys += chunk_keys
        arrays = dict(zip(nodes, map(_decode, nodes, marks, files.read_fixed(chunk_keys)), strict=True))
        episode = Episode.from_arrays(arrays, record.origin, record.stop_reason)
        if episode.digest() != record.digest:
            raise ValueError("its content does not match its digest")
    except Exception:
        files.forget([f"{folder}/{MARK}", *keys])
        raise
    return episode


def _node(name: str) -> str:
    """Views and readings may have any name, but a Zarr node may not."""
    return quote(name, safe="")


def _chunk(mark: bytes) -> str:
    """The name of an array's only chunk."""
    return "c" + ".0" * len(json.loads(mark)["shape"])


def _encode(values: Array) -> dict[str, bytes]:
    files: dict[str, Any] = {}
    zarr.create_array(
        MemoryStore(files),
        data=values,
        chunks=values.shape,
        compressors=[ZstdCodec(level=3), Crc32cCodec()],
        chunk_key_encoding={"name": "default", "separator": "."},
        config={"write_empty_chunks": True},
    )
    return {name: content.to_bytes() for name, content in files.items()}


def _decode(name: str, mark: bytes, chunk: bytes) -> Array:
    files: dict[str, Any] = {MARK: Buffer.from_bytes(mark), _chunk(mark): Buffer.from_bytes(chunk)}
    try:
        values: Array = zarr.open_array(MemoryStore(files), zarr_format=3)[...]  # type: ignore[assignment]
    except Exception as error:  # damaged metadata fails in many ways
        raise ValueError(f"array '{name}': {error}") from error
    return values
