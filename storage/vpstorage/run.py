"""One MLflow run."""

import json
import math
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag

from vpstorage.store import job_id

ERROR = "vp.error"
"""Tags a failed run with the reason."""
NOTE = "mlflow.note.content"
"""The tag that MLflow shows, as Markdown, as a run's description."""
COMMIT, UNCOMMITTED = "mlflow.source.git.commit", "vp.uncommitted"
VERSION, PLUGIN_COMMITS = "vp.version", "vp.plugin_commits"
EPISODES, SCORES, CELLS = "episodes.json", "scores.json", "cells.json"
"""The main artifacts of a training, an evaluation and an experiment."""
SECONDS, HAND_SECONDS = "seconds", "hand_seconds"
"""Metrics of a training: how long it took, and how long the hand took over its episodes."""


@dataclass(frozen=True)
class Run:
    client: MlflowClient
    id: str

    def tags(self) -> dict[str, str]:
        return dict(self.client.get_run(self.id).data.tags)

    def job(self) -> str:
        """An id for the episodes that the run records, the same whenever it is resumed."""
        start = self.client.get_run(self.id).info.start_time
        return job_id(datetime.fromtimestamp(start / 1000, UTC), self.id)

    def tag(self, key: str, value: str) -> None:
        self.client.set_tag(self.id, key, value)

    def tag_all(self, tags: Mapping[str, str]) -> None:
        self.client.log_batch(self.id, tags=[RunTag(key, value) for key, value in tags.items()])

    def log_params(self, params: Mapping[str, object]) -> None:
        """MLflow never changes a parameter, so a resumed run keeps those that it has."""
        logged = self.client.get_run(self.id).data.params
        self.client.log_batch(
            self.id, params=[Param(k, str(v)) for k, v in params.items() if k not in logged]
        )

    def log_metrics(self, by_step: Mapping[int, Mapping[str, float | None]]) -> None:
        """Unknown values are left out."""
        now = int(time.time() * 1000)
        metrics = [
            Metric(name, float(value), now, step)
            for step, values in by_step.items()
            for name, value in values.items()
            if value is not None and math.isfinite(value)
        ]
        self.client.log_batch(self.id, metrics=metrics)

    @contextmanager
    def timed(self, metric: str) -> Iterator[None]:
        """Add the seconds to the metric, which a resumed run has already."""
        before, start = self.client.get_run(self.id).data.metrics.get(metric, 0), time.monotonic()
        try:
            yield
        finally:
            self.log_metrics({0: {metric: before + time.monotonic() - start}})

    def log_folder(self, folder: Path, under: str | None = None) -> None:
        self.client.log_artifacts(self.id, str(folder), under)

    def log_json(self, name: str, content: dict[str, Any]) -> None:
        self.client.log_dict(self.id, content, name)

    def read_json(self, name: str) -> Any:
        with tempfile.TemporaryDirectory() as scratch:
            return json.loads(self.download(name, Path(scratch)).read_bytes())

    def download(self, name: str, folder: Path) -> Path:
        return Path(self.client.download_artifacts(self.id, name, str(folder)))
