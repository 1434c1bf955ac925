"""MLflow's runs: embedded in the workspace, or on the server that MLFLOW_TRACKING_URI names."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path

from filelock import FileLock, Timeout
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from vpcore.errors import VpError
from vpcore.settings import fingerprint
from vpstorage import embedded
from vpstorage.outbox import Outbox
from vpstorage.run import ERROR, Run

EXPERIMENT = "visual-posturing"
KEY = "vp.key"
"""Tags a run with a digest of all that determines its result."""
OWNER = "vp.owner"
"""Tags a run with the computer and workspace whose lock shows that it is alive."""


class Tracker:
    def __init__(self, root: Path, uri: str = "") -> None:
        self._root = root
        self._database = root / "mlflow" / "mlflow.db"
        self._owner = fingerprint(socket.gethostname(), str(root))
        self.artifacts = root / "mlflow" / "artifacts"
        self.embedded = not uri
        self.uri = uri or embedded.sqlite_uri(self._database)
        self.on_server = self.uri.startswith(("http:", "https:"))
        self.outbox = Outbox(root / "mlflow" / "outbox" / fingerprint(uri), self)

    @property
    def is_new(self) -> bool:
        """True while looking anything up would only create an empty database."""
        return self.embedded and not self._database.exists()

    @cached_property
    def client(self) -> MlflowClient:
        if self.embedded:
            with self._lock("mlflow"):
                if self.is_new:
                    embedded.create(self._database)
                embedded.follow_move(self._database, EXPERIMENT, self.artifacts)
        return MlflowClient(self.uri, self.uri)

    @cached_property
    def experiment_id(self) -> str:
        with naming_outage():
            if not self.client.get_experiment_by_name(EXPERIMENT):
                tags = {"mlflow.experimentKind": "custom_model_development"}
                location = None if self.on_server else self.artifacts.as_uri()
                with suppress(MlflowException):  # another command may have been quicker
                    return str(self.client.create_experiment(EXPERIMENT, location, tags))
            found = self.client.get_experiment_by_name(EXPERIMENT)
        if not found:
            raise VpError(f"MLflow refuses to create the experiment '{EXPERIMENT}'.")
        if found.lifecycle_stage != "active":
            raise VpError(f"MLflow's experiment '{EXPERIMENT}' was deleted. Restore it, or purge it.")
        return str(found.experiment_id)

    @contextmanager
    def run(
        self, name: str, tags: dict[str, str], key: str | None = None, parent: str | None = None
    ) -> Iterator[Run]:
        """A new run, or with `key`, an unfinished one with that key that no process is working on."""
        with naming_outage(), ExitStack() as held:
            self.tidy()
            tags = tags | {OWNER: self._owner}
            with self._lock("runs"):  # so that nobody finds the run open, but not yet locked
                stopped = self._with_key(key, "FAILED", "KILLED").get(parent, []) if key else []
                if id := next((id for id in stopped if self._take(id, held)), None):
                    self.client.update_run(id, "RUNNING")
                    Run(self.client, id).tag_all(tags | {ERROR: ""})
                else:
                    tags |= ({KEY: key} if key else {}) | ({MLFLOW_PARENT_RUN_ID: parent} if parent else {})
                    id = self.client.create_run(self.experiment_id, tags=tags, run_name=name).info.run_id
                    self._take(id, held)
            try:
                yield Run(self.client, id)
            except BaseException as error:
                # Ctrl-C and SIGTERM raise exceptions that are no Exception.
                with suppress(MlflowException):  # the first error is the one to tell
                    if isinstance(error, Exception):
                        self.client.set_tag(id, ERROR, str(error)[:2000])
                    self.client.set_terminated(id, "FAILED" if isinstance(error, Exception) else "KILLED")
                raise
            self.client.set_terminated(id, "FINISHED")

    def open(self, id: str) -> Run:
        return Run(self.client, id)

    def finished(self, key: str, parent: str | None, anywhere: bool = False) -> Run | None:
        """The newest with that key under `parent`, or else `anywhere`."""
        with naming_outage():
            runs = self._with_key(key, "FINISHED")
        return next(
            map(self.open, [*runs.get(parent, []), *(chain(*runs.values()) if anywhere else ())]), None
        )

    def tidy(self) -> None:
        """Send what an outage held up, and close the runs of this workspace whose process has gone."""
        with naming_outage():
            self.outbox.send_leftovers()
            experiment = self.experiment_id
            with self._lock("runs"):
                for run in self.client.search_runs([experiment], "attributes.status = 'RUNNING'"):
                    tags = run.data.tags
                    ours = "vp.kind" in tags if self.embedded else tags.get(OWNER) == self._owner
                    with ExitStack() as held:
                        if ours and not self.outbox.holds(tags) and self._take(run.info.run_id, held):
                            self._close_if_open(run.info.run_id)

    def _close_if_open(self, run_id: str) -> None:
        if self.client.get_run(run_id).info.status == "RUNNING":  # it may have ended since the search
            self.client.set_terminated(run_id, "KILLED")

    def _with_key(self, key: str, *statuses: str) -> dict[str | None, list[str]]:
        """Ids by parent, newest first. `key` is a hexadecimal digest, so it is safe in a query."""
        ids: dict[str | None, list[str]] = {}
        for run in self.client.search_runs([self.experiment_id], f"tags.`{KEY}` = '{key}'"):
            if run.info.status in statuses:
                ids.setdefault(run.data.tags.get(MLFLOW_PARENT_RUN_ID), []).append(run.info.run_id)
        return ids

    def _take(self, run_id: str, held: ExitStack) -> bool:
        try:
            held.enter_context(self._lock(run_id).acquire(blocking=False))
        except Timeout:
            return False
        return True

    def _lock(self, name: str) -> FileLock:
        return FileLock(self._root / "locks" / f"{name}.lock")


@contextmanager
def naming_outage() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        raise VpError(
            f"MLflow cannot be used; check MLFLOW_TRACKING_URI. Finished episodes are kept. {error.message}"
        ) from None
