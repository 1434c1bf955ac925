"""A whole training: from episodes to the weights of a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from vpcore.data.episode import Episodes
from vpcore.data.seeds import derive_seed
from vpcore.data.spec import HandSpec
from vpcore.data.synergies import Synergies
from vpcore.errors import InputError
from vpcore.models.device import cpu_threads
from vpcore.models.model import Model
from vpcore.models.vision import Vision, VisionSettings, make_vision
from vpcore.settings import Settings
from vpcore.training.dataset import Dataset, prepare, prepare_again
from vpcore.training.fit import Setup, fit
from vpcore.training.learner import Learner, TrainSettings

MIN_EPISODES = 2
"""One to train on and one to validate on."""


class PracticeSettings(Settings):
    rounds: NonNegativeInt = 0
    """After the training on random episodes: each tries every practice goal once, and trains further."""
    updates: PositiveInt | None = None
    """Of a round; by default a quarter of `train.updates`."""
    motion: Literal["goals", "random"] = "goals"
    """`random` spends the same steps on random motion instead, which shows what practice is worth."""


class RecipeSettings(Settings):
    """A method's settings. Subclasses narrow the sections; all but the last two shape a training."""

    synergies: bool = True
    """False gives every motor an action of its own."""
    vision: VisionSettings = VisionSettings()
    model: Settings = Settings()
    train: TrainSettings = TrainSettings()
    practice: PracticeSettings = PracticeSettings()
    plan: Settings = Settings()


MakeLearner = Callable[[Vision, HandSpec, Synergies, Any], Learner]
"""Its last argument is the method's settings."""


@dataclass(frozen=True)
class Start:
    """An earlier model to train further."""

    model: Model
    held_out: list[str]
    """The ids of the episodes that it was validated on, which it must still not learn from."""


@dataclass(frozen=True)
class Trained:
    vision: Vision
    learner: Learner
    synergies: Synergies
    dataset: Dataset

    @property
    def weights(self) -> dict[str, Tensor]:
        return nn.ModuleDict({"vision": self.vision, "network": self.learner.network}).state_dict()


def check_enough(episodes: int, source: object, cure: str = "vp collect") -> None:
    if episodes < MIN_EPISODES:
        raise InputError(
            f"{source} has {episodes} episodes to learn from, and training needs at least {MIN_EPISODES} "
            f"(some hundreds for a good model). '{cure}' adds more."
        )


def train(
    make: MakeLearner,
    settings: RecipeSettings,
    episodes: Episodes,
    setup: Setup,
    label: str,
    start: Start | None = None,
) -> Trained:
    check_enough(len(episodes), "The selection")
    hand, vision = episodes.hand, make_vision(episodes.hand.views, settings.vision)
    synergies = (
        start.model.synergies
        if start
        else Synergies.of(hand, episodes[0].origin.take_up, not settings.synergies)
    )
    torch.manual_seed(derive_seed("weights", setup.seed))
    learner = make(vision, hand, synergies, settings)
    with cpu_threads(1):  # the other thread reads ahead
        if start:
            start.model.restore(vision=vision, network=learner.network)
            dataset = prepare_again(episodes, vision, start.model, start.held_out)
        else:
            dataset = prepare(episodes, vision, synergies, settings.train.held_out, setup.seed)
    with cpu_threads(torch.get_num_threads() if settings.vision.kind == "pixels" else 1):
        fit(learner, dataset, setup, f"Training {label}")
    return Trained(vision, learner, synergies, dataset)
