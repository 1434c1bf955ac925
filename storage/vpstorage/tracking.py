"""MLflow's runs: embedded in the workspace, or on the server that MLFLOW_TRACKING_URI names."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from vpcore.errors import VpError
from vpstorage.run import Run

EXPERIMENT = "visual-posturing"
KEY = "vp.key"
"""Tags a run with a digest of all that determines its result."""


class Tracker:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._database = root / "mlflow" / "mlflow.db"
        self.artifacts = root / "mlflow" / "artifacts"
        self.embedded = not os.environ.get("MLFLOW_TRACKING_URI")
        self.uri = _sqlite(self._database) if self.embedded else os.environ["MLFLOW_TRACKING_URI"]
        self.on_server = self.uri.startswith(("http:", "https:"))

    @property
    def is_new(self) -> bool:
        """True while looking anything up would only create an empty database."""
        return self.embedded and not self._database.exists()

    @cached_property
    def client(self) -> MlflowClient:
        if self.is_new:
            with self._lock("mlflow"):
                self._create_database()
        return MlflowClient(self.uri, self.uri)

    @cached_property
    def experiment_id(self) -> str:
        try:
            client = self.client
            with self._lock("mlflow"):
                if found := client.get_experiment_by_name(EXPERIMENT):
                    if found.lifecycle_stage != "active":
                        raise VpError(
                            f"MLflow's experiment '{EXPERIMENT}' was deleted. Restore it, or purge it."
                        )
                    return str(found.experiment_id)
                tags = {"mlflow.experimentKind": "custom_model_development"}
                return str(
                    client.create_experiment(
                        EXPERIMENT, None if self.on_server else self.artifacts.as_uri(), tags
                    )
                )
        except MlflowException as error:
            raise VpError(f"MLflow cannot be used; check MLFLOW_TRACKING_URI. {error.message}") from None

    @contextmanager
    def run(
        self, name: str, tags: dict[str, str], key: str | None = None, parent: Run | None = None
    ) -> Iterator[Run]:
        """A new run, or with `key`, an unfinished one with that key that no process is working on."""
        with ExitStack() as held:
            id = (
                next((id for id in self._ids(key, parent, "!=") if self._take(id, held)), None)
                if key
                else None
            )
            if id:
                self.client.update_run(id, "RUNNING")
            else:
                tags = (
                    tags | ({KEY: key} if key else {}) | ({MLFLOW_PARENT_RUN_ID: parent.id} if parent else {})
                )
                id = self.client.create_run(self.experiment_id, tags=tags, run_name=name).info.run_id
                self._take(id, held)
            status = "KILLED"  # Ctrl-C and SIGTERM raise exceptions that are no Exception
            try:
                yield Run(self.client, id)
                status = "FINISHED"
            except Exception as error:
                status = "FAILED"
                self.client.set_tag(id, "vp.error", str(error)[:2000])
                raise
            finally:
                self.client.set_terminated(id, status)

    def finished(self, key: str, parent: Run) -> Run | None:
        return next((Run(self.client, id) for id in self._ids(key, parent, "=")), None)

    def _ids(self, key: str, parent: Run | None, finished: str) -> list[str]:
        """Newest first. `key` is a hexadecimal digest, so it is safe in a query."""
        query = f"tags.`{KEY}` = '{key}' and attributes.status {finished} 'FINISHED'"
        return [
            run.info.run_id
            for run in self.client.search_runs([self.experiment_id], query)
            if run.data.tags.get(MLFLOW_PARENT_RUN_ID) == (parent and parent.id)
        ]

    def _take(self, run_id: str, held: ExitStack) -> bool:
        try:
            held.enter_context(self._lock(run_id).acquire(blocking=False))
        except Timeout:
            return False
        return True

    def _lock(self, name: str) -> FileLock:
        return FileLock(self._root / "locks" / f"{name}.lock")

    def _create_database(self) -> None:
        """Built aside and renamed, because a half-migrated database can never be opened again."""
        if self._database.exists():
            return
        self._database.parent.mkdir(parents=True, exist_ok=True)
        for leftover in self._database.parent.glob("new-*"):
            leftover.unlink()
        new = self._database.with_name(f"new-{os.getpid()}.db")
        MlflowClient(_sqlite(new)).get_experiment_by_name(EXPERIMENT)
        new.replace(self._database)


def _sqlite(path: Path) -> str:
    return f"sqlite:///{path}"
