"""One MLflow run."""

import json
import math
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param


@dataclass(frozen=True)
class Run:
    client: MlflowClient
    id: str

    def tags(self) -> dict[str, str]:
        return dict(self.client.get_run(self.id).data.tags)

    def tag(self, key: str, value: str) -> None:
        self.client.set_tag(self.id, key, value)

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

    def log_folder(self, folder: Path, under: str | None = None) -> str:
        """Upload a folder's files, and return their URI."""
        self.client.log_artifacts(self.id, str(folder), under)
        return "/".join(filter(None, [self.client.get_run(self.id).info.artifact_uri, under]))

    def log_json(self, name: str, content: dict[str, Any]) -> None:
        self.client.log_dict(self.id, content, name)

    def read_json(self, name: str) -> Any:
        with tempfile.TemporaryDirectory() as scratch:
            return json.loads(Path(self.client.download_artifacts(self.id, name, scratch)).read_bytes())
