"""Models by name, in MLflow's registry."""

import re
import tempfile
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from mlflow.artifacts import download_artifacts
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from vpcore.errors import InputError, unknown
from vpcore.settings import fingerprint
from vpstorage.run import Run
from vpstorage.tracking import Tracker, naming_outage

if TYPE_CHECKING:
    from vpcore.methods import Method
    from vpcore.models.model import Model

CHAMPION = "champion"
"""The alias of the model that a hand should use."""
TRAINED = "models/trained"


class Registry:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker

    def keep(self, model: "Model", training: Run, folder: str = TRAINED) -> None:
        """Put a model among its run's artifacts."""
        with tempfile.TemporaryDirectory() as scratch:
            model.save(Path(scratch))
            training.log_folder(Path(scratch), folder)

    def kept(self, training: str) -> "Model":
        uri = self._tracker.client.get_run(training).info.artifact_uri
        return self._download(f"{uri}/{TRAINED}", f"run {training}")

    def register(self, name: str, method: "Method", training: str) -> str:
        """Make a training's weights, with this method's settings, the newest `name/version`."""
        trained = self.kept(training)
        model = method.adopt(trained)
        # Methods that share a training may plan differently, and a registered version never changes.
        folder = TRAINED if model.card == trained.card else f"models/{fingerprint(model.card)}"
        source = f"{self._tracker.client.get_run(training).info.artifact_uri}/{folder}"
        if (newest := self.latest_versions().get(name)) and newest.source == source:
            return spelled(newest)
        if folder != TRAINED:
            self.keep(model, self._tracker.open(training), folder)
        return self._add(name, source, training, {"method": method.name, "hand": model.card.hand.name})

    def copy(self, model: str, name: str) -> str:
        """Make a model a version of `name` as well, unless it is one already."""
        version = self.find(model)
        for twin in self._tracker.client.search_model_versions(f"run_id = '{version.run_id}'"):
            if (twin.name, twin.source) == (name, version.source):
                return spelled(twin)
        return self._add(name, str(version.source), str(version.run_id), dict(version.tags))

    @naming_outage()
    def latest_versions(self) -> dict[str, ModelVersion]:
        """The newest version of each model, by name."""
        if self._tracker.is_new:
            return {}
        return {
            model.name: max(model.latest_versions, key=lambda version: int(version.version))
            for model in self._tracker.client.search_registered_models(max_results=1000)
            if model.latest_versions
        }

    @naming_outage()
    def aliases(self, name: str) -> dict[str, ModelVersion]:
        client = self._tracker.client
        numbers = client.get_registered_model(name).aliases
        return {alias: client.get_model_version(name, str(number)) for alias, number in numbers.items()}

    def holders(self, name: str) -> dict[str, dict[str, str | None]]:
        """For each alias: the `model` that has it, `since` when and `why`. MLflow's UI notes neither."""
        return {
            alias: {"model": spelled(version)}
            | {key: version.tags.get(f"{alias}.{key}") for key in ("since", "why")}
            for alias, version in self.aliases(name).items()
        }

    def point(self, alias: str, model: str, why: str, undoing: bool = False) -> str:
        """Move an alias to a model, whose tags then say when, why and from where. Returns `name/version`."""
        if not re.fullmatch(r"[\w-]{1,100}", alias, re.ASCII) or re.fullmatch(r"(?i)latest|v\d+", alias):
            raise InputError(
                f"'{alias}' cannot be an alias: use letters, digits, '-' and '_', but not 'latest' or 'v1'."
            )
        version, client = self.find(model), self._tracker.client
        before = self.aliases(version.name).get(alias)
        if before is None or spelled(before) != spelled(version):
            notes = {"why": why, "since": f"{datetime.now().astimezone():%Y-%m-%d %H:%M}"}
            if not undoing:  # so that going back twice goes further back
                notes["after"] = str(before.version) if before else "none"
            with naming_outage():
                for key, note in notes.items():
                    client.set_model_version_tag(version.name, version.version, f"{alias}.{key}", note)
                client.set_registered_model_alias(version.name, alias, version.version)
        return spelled(version)

    def point_back(self, alias: str, name: str) -> str:
        """Move an alias to the version that had it before."""
        holder = self.find(f"{name}@{alias}")
        if not (number := holder.tags.get(f"{alias}.after", "")).isdecimal():
            raise InputError(
                f"No other version of '{name}' had the alias '{alias}' before {spelled(holder)}."
            )
        return self.point(
            alias, f"{name}/{number}", f"Taken back from version {holder.version} by a command.", undoing=True
        )

    def load(self, model: str) -> tuple[str, "Model"]:
        """Load `name` (the newest), `name@alias`, `name/version` or a folder; also say which it was."""
        from vpcore.models.model import CARD, Model  # torch is slow to import, and listing needs none

        folder = Path(model).expanduser()
        if (folder / CARD).is_file():
            return str(folder.resolve()), Model.load(folder)
        version = self.find(model)
        return spelled(version), self._download(str(version.source), f"model '{model}'")

    def training_of(self, version: ModelVersion) -> Run:
        return Run(self._tracker.client, str(version.run_id))

    def find(self, model: str) -> ModelVersion:
        parts = re.fullmatch(r"([^@/]+)(?:@(.+)|/(\d{1,9}))?", model)
        if not parts:
            raise InputError(f"'{model}' is neither NAME, NAME@ALIAS, NAME/VERSION nor a model's folder.")
        name, alias, number = parts.groups()
        latest = self.latest_versions()
        if name not in latest:
            raise InputError(f"{unknown('model', name, latest)} 'vp train' and 'vp run' make models.")
        if alias:
            aliases = self.aliases(name)
            if alias not in aliases:
                raise InputError(unknown(f"alias of model '{name}':", alias, aliases))
            return aliases[alias]
        try:
            return self._tracker.client.get_model_version(name, number) if number else latest[name]
        except MlflowException:
            raise InputError(
                f"Model '{name}' has no version {number}; its newest is {latest[name].version}."
            ) from None

    def _download(self, source: str, what: str) -> "Model":
        from vpcore.models.model import Model

        with tempfile.TemporaryDirectory() as scratch:
            try:
                path = download_artifacts(source, dst_path=scratch, tracking_uri=self._tracker.uri)
            except (MlflowException, OSError):
                raise InputError(f"The files of {what} are no longer at {source}.") from None
            return Model.load(Path(path))

    def _add(self, name: str, source: str, run_id: str, tags: dict[str, str]) -> str:
        try:
            self._tracker.client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        return spelled(self._tracker.client.create_model_version(name, source, run_id, tags))


def spelled(version: ModelVersion) -> str:
    return f"{version.name}/{version.version}"
