"""A whole training: from episodes to the weights of a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from vpcore.data.episode import Episodes
from vpcore.data.seeds import derive_seed
from vpcore.data.spec import HandSpec
from vpcore.data.synergies import Synergies
from vpcore.errors import InputError
from vpcore.models.device import cpu_threads
from vpcore.models.vision import Vision, VisionSettings, make_vision
from vpcore.settings import Settings
from vpcore.training.dataset import Dataset, prepare
from vpcore.training.fit import Setup, fit
from vpcore.training.learner import Learner, TrainSettings

MIN_EPISODES = 2
"""One to train on and one to validate on."""


class RecipeSettings(Settings):
    """A method's settings. Subclasses narrow the sections; all but `plan` shape the training."""

    vision: VisionSettings = VisionSettings()
    model: Settings = Settings()
    train: TrainSettings = TrainSettings()
    plan: Settings = Settings()


MakeLearner = Callable[[Vision, HandSpec, Synergies, Any], Learner]
"""Its last argument is the method's settings."""


@dataclass(frozen=True)
class Trained:
    vision: Vision
    learner: Learner
    synergies: Synergies
    dataset: Dataset

    @property
    def weights(self) -> dict[str, Tensor]:
        return nn.ModuleDict({"vision": self.vision, "network": self.learner.network}).state_dict()


def check_enough(episodes: int, source: object) -> None:
    if episodes < MIN_EPISODES:
        raise InputError(
            f"{source} has {episodes} episodes to learn from, and training needs at least {MIN_EPISODES} "
            "(some hundreds for a good model). 'vp collect' adds more."
        )


def train(
    make: MakeLearner, settings: RecipeSettings, episodes: Episodes, setup: Setup, label: str
) -> Trained:
    check_enough(len(episodes), "The selection")
    hand = episodes.hand
    vision, synergies = (
        make_vision(hand.views, settings.vision),
        Synergies.of(hand, episodes[0].origin.take_up),
    )
    with cpu_threads(1):  # the other thread reads ahead
        dataset = prepare(episodes, vision, synergies, settings.train.held_out, setup.seed)
    torch.manual_seed(derive_seed("weights", setup.seed))
    learner = make(vision, hand, synergies, settings)
    with cpu_threads(torch.get_num_threads() if settings.vision.kind == "pixels" else 1):
        fit(learner, dataset, setup, f"Training {label}")
    return Trained(vision, learner, synergies, dataset)
