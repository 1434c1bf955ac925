import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import zarr

from conftest import fill, write_toy
from vpcore.errors import InputError, VpError
from vpcore.hands.opening import inspect_hand
from vpflows.collector import Job, record_count
from vpstorage.store import DamagedEpisode, Store


@pytest.fixture
def store(tmp_path, toy):
    return fill(tmp_path / "store", toy, 2)


def digests(store):
    return [record.digest for record in store.records().values()]


def test_an_episode_comes_back_whole_even_if_it_is_black(store):
    episode = store.read(store.ids()[0])
    black = replace(episode, images={view: 0 * frames for view, frames in episode.images.items()})
    store.add("black", black)
    again = Store(store.path).read("black")
    assert again.origin == black.origin
    assert again.arrays().keys() == black.arrays().keys()
    for name, values in black.arrays().items():
        np.testing.assert_array_equal(again.arrays()[name], values, strict=True)


def test_plain_zarr_reads_the_store(store):
    id = store.ids()[0]
    group = zarr.open_group(store.path, mode="r")["episodes"][id]
    np.testing.assert_array_equal(group["images.top%20view"][:], store.read(id).images["top view"])
    assert group.attrs["origin"]["purpose"] == "random"


def test_an_episode_never_changes(store):
    first, second = store.ids()
    with pytest.raises(VpError, match="never change"):
        store.add(first, store.read(second))


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 10), flip])
def test_every_damaged_chunk_is_an_error_that_names_the_episode(store, damage):
    id = store.ids()[0]
    chunks = list((store.path / "episodes" / id).glob("*/c.*"))
    assert len(chunks) == len(store.record(id).arrays)
    for chunk in chunks:
        whole = chunk.read_bytes()
        damage(chunk)
        with pytest.raises(DamagedEpisode, match=id):
            store.read(id)
        chunk.write_bytes(whole)


def test_a_chunk_of_another_episode_is_noticed(store):
    first, second = (store.path / "episodes" / id / "targets" / "c.0.0" for id in store.ids())
    shutil.copy(second, first)
    with pytest.raises(DamagedEpisode, match="digest"):
        store.read(store.ids()[0])


def test_everything_is_synced_before_the_episode_counts(store, monkeypatch):
    synced, sync = [], os.fsync
    monkeypatch.setattr(
        os, "fsync", lambda fd: (synced.append((os.fstat(fd).st_ino, "new" in store)), sync(fd))
    )
    store.add("new", store.read(store.ids()[0]))
    folder = store.path / "episodes" / "new"
    assert {(path.stat().st_ino, False) for path in [folder, *folder.rglob("*")]} <= set(synced)
    assert synced[-2:] == [(folder.stat().st_ino, True), (folder.parent.stat().st_ino, True)]


def test_a_retry_adds_only_what_is_missing(store, toy):
    before, (kept, unfinished) = digests(store), store.ids()
    written = (store.path / "episodes" / kept / "zarr.json").stat().st_mtime_ns
    (store.path / "episodes" / unfinished / "zarr.json").unlink()
    assert store.ids() == [kept]
    record_count(Job("job", toy, store, "tests", 8), 2)
    assert digests(store) == before
    assert (store.path / "episodes" / kept / "zarr.json").stat().st_mtime_ns == written


def test_the_number_of_workers_does_not_change_the_episodes(tmp_path):
    alone, shared = (digests(fill(tmp_path / f"by{n}", "sim", 6, workers=n)) for n in (1, 3))
    assert alone == shared
    assert len(set(alone)) == 6


def test_writers_that_start_together_get_their_own_turns(tmp_path, toy):
    spec = inspect_hand(toy).spec
    with ThreadPoolExecutor(6) as pool:
        turns = list(pool.map(lambda job: Store.for_hand(tmp_path / "s", spec).claim_turn(0, job), "abcdef"))
    assert sorted(turns) == list(range(6))
    assert Store(tmp_path / "s").claim_turn(0, "c") == turns[2]


def test_a_newer_format_is_refused_by_name(store):
    metadata = json.loads((store.path / "zarr.json").read_text())
    metadata["attributes"].update(version=2, hand="changed")
    (store.path / "zarr.json").write_text(json.dumps(metadata))
    with pytest.raises(InputError, match="visual-posturing-episodes version 2"):
        Store(store.path)


def test_another_hand_is_refused(store, tmp_path):
    other = inspect_hand(write_toy(tmp_path, fingers={"red": ["x", "y"], "green": ["w"]})).spec
    with pytest.raises(InputError, match=r"motors differ .*green\.z against .*green\.w"):
        Store.for_hand(store.path, other)


def test_a_folder_of_other_things_is_left_alone(store, tmp_path):
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis" / "episodes.tex").touch()
    with pytest.raises(InputError, match="not an episode store"):
        Store.for_hand(tmp_path / "thesis", store.hand)
    assert len(list((tmp_path / "thesis").iterdir())) == 1


def test_a_hand_file_edited_in_mid_job_adds_nothing(store, tmp_path):
    edited = write_toy(tmp_path, fingers={"both": ["x", "y", "z"]})
    with pytest.raises(InputError, match="has changed"):
        record_count(Job("job", edited, store, "tests", 8), 3)
    assert len(store.ids()) == 2
