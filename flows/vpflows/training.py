"""The flow that trains and registers a model."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from prefect import flow

from vpcore.data.seeds import derive_seed
from vpcore.evaluation.predictions import errors_ahead, prediction_picture
from vpcore.evaluation.scores import AHEAD
from vpcore.methods import Method
from vpcore.models.device import cpu_threads
from vpcore.settings import fingerprint
from vpcore.training import recipe
from vpcore.training.fit import Setup
from vpflows.links import tracked
from vpflows.provenance import code_digest
from vpflows.requests.compute import TrainingRequest
from vpflows.requests.train import TrainRequest
from vpflows.steps import step
from vpflows.unattended.shift import Outcome, Result, Shift, conduct
from vpstorage.lightning_logger import RunLogger
from vpstorage.run import EPISODES, HAND_SECONDS, SECONDS, Run
from vpstorage.store import Selection
from vpstorage.workspace import Workspace


@dataclass(frozen=True)
class Lesson:
    """What one training is given."""

    label: str
    episodes: Selection
    seed: int
    start: str | None = None
    """The id of the training to go on from, in a round of practice."""

    def key(self, method: Method) -> str:
        """Equal for trainings that give the same weights."""
        taught = self.taught(method)
        return fingerprint(
            "train",
            taught.training_key,
            code_digest([method.learner]),
            self.episodes.digests(),
            self.seed,
            self.start,
        )

    def taught(self, method: Method) -> Method:
        """The method with this training's number of updates."""
        if not self.start:
            return method
        return method.changed({"updates": method.practice.updates or -(-method.settings.train.updates // 4)})


@flow(name="train")
def train(request: TrainRequest, workspace: str | None = None) -> Outcome:
    """Train a model and register it."""
    return conduct(_train, request, workspace)


def _train(request: TrainRequest, shift: Shift) -> Result:
    home = shift.workspace
    method, episodes = request.open(home)
    name = request.name or f"{episodes.hand.name}-{method.name}"
    lesson = Lesson(name.removeprefix(f"{episodes.hand.name}-"), episodes, request.seed)
    training = step(train_model)(home, method, lesson, request)
    return {
        "model": home.models.register(name, method, training),
        "run_id": training,
        "episodes": len(episodes),
    }


def train_model(
    workspace: Workspace,
    method: Method,
    lesson: Lesson,
    request: TrainingRequest,
    parent: str | None = None,
    reuse: bool = False,
) -> str:
    """The id of the run that holds the model. An interrupted one goes on from its checkpoint.

    A training that `parent` finished is not repeated; with `reuse`, nor is one that anyone did.
    """
    key, hand = lesson.key(method), lesson.episodes.hand
    if (parent or reuse) and (earlier := workspace.tracker.finished(key, parent, anywhere=reuse)):
        return earlier.id
    title = f"{lesson.label}, seed {lesson.seed}"
    with tracked(workspace, f"train {title}", "training", hand.name, key, parent) as run:
        checkpoints, trained = workspace.folder("checkpoints", run.id), None
        _log_settings(run, lesson.taught(method), lesson)
        if method.learner:
            # Each round draws other windows than the last.
            seed = derive_seed("round", lesson.seed, len(lesson.episodes)) if lesson.start else lesson.seed
            setup = Setup(seed, request.hardware(), RunLogger(run), checkpoints)
            run.tag_all({"vp.device": str(setup.hardware.device), "vp.devices": str(request.devices)})
            with run.timed(SECONDS):
                settings, start = lesson.taught(method).settings, _start(workspace, lesson)
                trained = recipe.train(method.learner, settings, lesson.episodes, setup, title, start)
            _log_data(run, trained, lesson.episodes)
            _log_predictions(run, trained, lesson.episodes)
        workspace.models.keep(method.model(hand, trained), run)
    shutil.rmtree(checkpoints)
    return run.id


def _start(workspace: Workspace, lesson: Lesson) -> recipe.Start | None:
    if not lesson.start:
        return None
    seen = workspace.tracker.open(lesson.start).read_json(EPISODES)
    return recipe.Start(workspace.models.kept(lesson.start), list(seen["validation"]))


def _log_settings(run: Run, method: Method, lesson: Lesson) -> None:
    settings = {
        key: value
        for key, value in method.settings.flat().items()
        if not key.startswith(("plan.", "practice."))
    }
    data = {"store": lesson.episodes.store.path, "episodes": len(lesson.episodes)}
    earlier = {"start": lesson.start} if lesson.start else {}
    run.log_params({"method": method.name, "seed": lesson.seed} | data | earlier | settings)


def _log_data(run: Run, trained: recipe.Trained, episodes: Selection) -> None:
    dataset, digests = trained.dataset, episodes.digests()
    splits = {"training": dataset.training, "validation": dataset.validation}
    seen = {split: {id: digests[id] for id in sorted(tracks)} for split, tracks in splits.items()}
    run.log_json(EPISODES, {"store": str(episodes.store.path), **seen})
    run.log_metrics({0: {HAND_SECONDS: dataset.seconds}})


@cpu_threads(1)
def _log_predictions(run: Run, trained: recipe.Trained, episodes: Selection) -> None:
    """On episodes that the model did not learn from."""
    if world := trained.learner.world():
        tracks = trained.dataset.validation
        run.log_metrics({k: {AHEAD: error} for k, error in errors_ahead(world, tracks.values()).items()})
        if world.decodes():
            id, track = next(iter(tracks.items()))
            with tempfile.TemporaryDirectory() as scratch:
                picture = prediction_picture(world, trained.vision, episodes.store.read(id), track)
                picture.save(Path(scratch, "predictions.png"))
                run.log_folder(Path(scratch))
