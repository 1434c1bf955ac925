"""Local copies of remote files, up to a size. Those that were used longest ago make room."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from vpcore.errors import VpError

SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS uses (key TEXT PRIMARY KEY, used REAL);
CREATE TABLE IF NOT EXISTS copies (key TEXT PRIMARY KEY, content BLOB);
CREATE INDEX IF NOT EXISTS by_use ON uses (used);
COMMIT;
"""
"""Times have a table of their own, since updating a row rewrites all of it."""


@dataclass(frozen=True)
class Cache:
    """One SQLite file, so that any number of processes can share it and its cap."""

    folder: Path
    capacity: float
    """Bytes."""

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        with self._transaction() as database:
            database.executemany("UPDATE uses SET used = ? WHERE key = ?", [(time.time(), k) for k in keys])
            query = "SELECT key, content FROM copies WHERE key = ?"
            return dict(row for key in keys for row in database.execute(query, [key]))

    def put(self, copies: Mapping[str, bytes]) -> None:
        with self._transaction() as database:
            database.executemany("REPLACE INTO copies VALUES (?, ?)", copies.items())
            database.executemany("REPLACE INTO uses VALUES (?, ?)", [(key, time.time()) for key in copies])
            while _size(database) > self.capacity and (
                oldest := database.execute("SELECT key FROM uses ORDER BY used LIMIT 1").fetchall()
            ):
                _delete(database, oldest)

    def drop(self, keys: Sequence[str]) -> None:
        with self._transaction() as database:
            _delete(database, [(key,) for key in keys])

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / "copies.db"
        try:
            with closing(sqlite3.connect(path, timeout=120)) as database, database:
                if not _size(database):
                    database.executescript(SCHEMA)
                yield database
        except sqlite3.DatabaseError as error:
            raise VpError(f"The cache {path} cannot be used: {error}. It is safe to delete.") from None


def _size(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def _delete(database: sqlite3.Connection, keys: Sequence[tuple[str]]) -> None:
    database.executemany("DELETE FROM copies WHERE key = ?", keys)
    database.executemany("DELETE FROM uses WHERE key = ?", keys)
