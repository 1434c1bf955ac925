"""MLflow's database inside a workspace: made safely, and mended when the workspace has moved."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from mlflow import MlflowClient
from sqlalchemy import URL

LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)
"""The tables and columns in which MLflow keeps absolute paths."""


def sqlite_uri(database: Path) -> str:
    return URL.create("sqlite", database=str(database)).render_as_string()


def create(database: Path) -> None:
    """Built aside and renamed, because a half-migrated database can never be opened again."""
    database.parent.mkdir(parents=True, exist_ok=True)
    for leftover in database.parent.glob("new-*"):
        leftover.unlink()
    new = database.with_name(f"new-{os.getpid()}.db")
    MlflowClient(sqlite_uri(new)).search_experiments(max_results=1)
    new.replace(database)


def follow_move(database: Path, experiment: str, artifacts: Path) -> None:
    """Point every artifact at this workspace. Otherwise a copy would read and write the original's."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        query = "SELECT artifact_location FROM experiments WHERE name = ?"
        for (old,) in connection.execute(query, [experiment]).fetchall():
            if old == artifacts.as_uri() or not old.startswith("file:"):
                return
            for table, column in LOCATIONS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": old, "new": artifacts.as_uri()},
                )
