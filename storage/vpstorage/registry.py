"""Models by name, in MLflow's registry."""

import re
import tempfile
from pathlib import Path

from mlflow.artifacts import download_artifacts
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from vpcore.errors import InputError, unknown
from vpcore.models.model import CARD, Model
from vpstorage.run import Run
from vpstorage.tracking import Tracker


class Registry:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker

    def register(self, name: str, model: Model, run: Run) -> str:
        """Keep the model with its run, and return `name/version`."""
        with tempfile.TemporaryDirectory() as scratch:
            model.save(Path(scratch))
            source = run.log_folder(Path(scratch), f"models/{name}")
        try:
            self._tracker.client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        tags = {"method": model.card.method, "hand": model.card.hand.name}
        return f"{name}/{self._tracker.client.create_model_version(name, source, run.id, tags).version}"

    def latest_versions(self) -> dict[str, ModelVersion]:
        """The newest version of each model, by name."""
        if self._tracker.is_new:
            return {}
        return {
            model.name: max(model.latest_versions, key=lambda version: int(version.version))
            for model in self._tracker.client.search_registered_models(max_results=1000)
            if model.latest_versions
        }

    def load(self, model: str) -> tuple[str, Model]:
        """Load `name` (the newest), `name@alias`, `name/version` or a folder; also say which it was."""
        folder = Path(model).expanduser()
        if (folder / CARD).is_file():
            return str(folder.resolve()), Model.load(folder)
        version = self._find(model)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                path = download_artifacts(version.source, dst_path=scratch, tracking_uri=self._tracker.uri)
            except (MlflowException, OSError):
                raise InputError(f"The files of model '{model}' are no longer at {version.source}.") from None
            return f"{version.name}/{version.version}", Model.load(Path(path))

    def _find(self, model: str) -> ModelVersion:
        parts = re.fullmatch(r"([^@/]+)(?:@(.+)|/(\d{1,9}))?", model)
        if not parts:
            raise InputError(
                f"'{model}' is neither NAME, NAME@ALIAS, NAME/VERSION nor a folder with a {CARD}."
            )
        name, alias, number = parts.groups()
        latest = self.latest_versions()
        if name not in latest:
            raise InputError(f"{unknown('model', name, latest)} 'vp train' and 'vp run' make models.")
        client = self._tracker.client
        if alias:
            aliases = client.get_registered_model(name).aliases
            if alias not in aliases:
                raise InputError(unknown(f"alias of model '{name}':", alias, aliases))
            number = aliases[alias]
        try:
            return client.get_model_version(name, number) if number else latest[name]
        except MlflowException:
            raise InputError(
                f"Model '{name}' has no version {number}; its newest is {latest[name].version}."
            ) from None
