"""The flow that trains and registers a model."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from prefect import flow

from vpcore.evaluation.predictions import prediction_picture
from vpcore.methods import Method
from vpcore.settings import fingerprint
from vpcore.training import recipe
from vpcore.training.fit import Setup
from vpflows.links import tracked
from vpflows.requests.compute import TrainingRequest
from vpflows.requests.train import TrainRequest
from vpflows.steps import step
from vpflows.unattended.shift import Outcome, Result, Shift, conduct
from vpstorage.lightning_logger import RunLogger
from vpstorage.run import Run
from vpstorage.store import Selection
from vpstorage.workspace import Workspace

MODEL_TAG = "vp.model."
"""Followed by a model's name, it tags a training with the `name/version` that it registered."""


@dataclass(frozen=True)
class Training:
    run_id: str
    seed: int
    models: dict[str, str]
    """`name/version` by name."""


@flow(name="train")
def train(request: TrainRequest, workspace: str | None = None) -> Outcome:
    """Train a model and register it."""
    return conduct(_train, request, workspace)


def _train(request: TrainRequest, shift: Shift) -> Result:
    method, episodes = request.open(shift.workspace)
    name = request.name or f"{episodes.hand.name}-{method.name}"
    training = train_models(shift.workspace, {name: method}, episodes, request.seed, request)
    return {"model": training.models[name], "run_id": training.run_id, "episodes": len(episodes)}


@step
def train_models(
    workspace: Workspace,
    methods: Mapping[str, Method],
    episodes: Selection,
    seed: int,
    request: TrainingRequest,
    parent: str | None = None,
) -> Training:
    """Train once for methods with equal training keys, and register a model under each name.

    An interrupted training goes on in its own run, from its checkpoint; one that `parent` finished is reused.
    """
    method, digests = next(iter(methods.values())), episodes.digests()
    key = fingerprint("train", method.training_key, sorted(methods), digests, seed)
    run = workspace.tracker.finished(key, parent) if parent else None
    if not run:
        label = " + ".join(name.removeprefix(f"{episodes.hand.name}-") for name in methods)
        with tracked(
            workspace, f"train {label}, seed {seed}", "training", episodes.hand.name, key, parent
        ) as run:
            _log_settings(run, method, episodes, seed)
            checkpoints, trained = workspace.folder("checkpoints", run.id), None
            if method.learner:
                setup = Setup(seed, request.hardware(), RunLogger(run), checkpoints)
                run.tag_all({"vp.device": str(setup.hardware.device), "vp.devices": str(request.devices)})
                trained = recipe.train(method.learner, method.settings, episodes, setup, label)
                _log_data(run, trained, episodes, digests)
            for name, sharing in methods.items():
                model = sharing.model(episodes.hand, trained)
                run.tag(MODEL_TAG + name, workspace.models.register(name, model, run))
        shutil.rmtree(checkpoints)
    tags = run.tags()
    return Training(run.id, seed, {name: tags[MODEL_TAG + name] for name in methods})


def _log_settings(run: Run, method: Method, episodes: Selection, seed: int) -> None:
    settings = {key: value for key, value in method.settings.flat().items() if not key.startswith("plan.")}
    data = {"store": episodes.store.path, "episodes": len(episodes)}
    run.log_params({"method": method.name, "seed": seed} | data | settings)


def _log_data(run: Run, trained: recipe.Trained, episodes: Selection, digests: dict[str, str]) -> None:
    """Which episodes the model saw, and its predictions on one that it did not."""
    dataset = trained.dataset
    splits = {"training": dataset.training, "validation": dataset.validation}
    seen = {split: {id: digests[id] for id in sorted(tracks)} for split, tracks in splits.items()}
    run.log_json("episodes.json", {"store": str(episodes.store.path), **seen})
    id, track = next(iter(dataset.validation.items()))
    if picture := prediction_picture(trained.learner, trained.vision, episodes.store.read(id), track):
        with tempfile.TemporaryDirectory() as scratch:
            picture.save(Path(scratch, "predictions.png"))
            run.log_folder(Path(scratch))
