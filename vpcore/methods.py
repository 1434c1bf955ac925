"""The table of methods: how each is trained, and which controller it makes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import torch
from pydantic import model_validator

from vpcore.control.controller import Controller, Policy
from vpcore.control.oracle import Oracle, OracleSettings
from vpcore.control.paper import PaperController, PaperPlanning
from vpcore.control.predictive import PredictiveController, PredictiveSettings
from vpcore.control.servo import OpenLoop, OpenLoopSettings, Servo, ServoSettings
from vpcore.data.spec import HandSpec
from vpcore.data.synergies import Synergies
from vpcore.errors import InputError, unknown
from vpcore.models.model import Card, Model
from vpcore.models.regression import Regression, RegressionSettings
from vpcore.models.rssm import Rssm, RssmSettings
from vpcore.models.vision import Vision, VisionSettings, make_vision
from vpcore.settings import Settings, fingerprint
from vpcore.training.learner import Learner
from vpcore.training.recipe import MakeLearner, RecipeSettings, Trained
from vpcore.training.regression import RegressionLearner, RegressionTraining
from vpcore.training.world_model import DistanceLearner, LikelihoodLearner, WorldModelTraining

SHORT_KEYS = {"updates": "train.updates"}


@dataclass(frozen=True)
class Method:
    name: str
    settings: Any
    """A `RecipeSettings` if the method learns; in any case it has a section `plan`."""
    controller: Callable[..., Controller]
    """Takes (vision, network, synergies, plan settings, task), or with no learner (hand, synergies, ...)."""
    learner: MakeLearner | None = None
    privileged: bool = False

    def has(self, key: str) -> bool:
        return SHORT_KEYS.get(key, key) in self.settings.flat()

    def changed(self, changes: Mapping[str, Any], source: str = "--set") -> Self:
        spelled = {SHORT_KEYS.get(key, key): value for key, value in changes.items()}
        return replace(self, settings=self.settings.changed(spelled, f"{source} for {self.name}"))

    @property
    def training_key(self) -> str:
        """Equal for methods that would learn the same weights from the same episodes and seed."""
        learner = self.learner and f"{self.learner.__module__}.{self.learner.__qualname__}"
        return fingerprint(learner, self.settings.model_dump(mode="json", exclude={"plan"}))

    def model(self, hand: HandSpec, trained: Trained | None = None) -> Model:
        coverage = trained.dataset.coverage if trained else {}
        settings = self.settings.model_dump(mode="json")
        card = Card(method=self.name, settings=settings, hand=hand, coverage=coverage)
        if trained:
            return Model(card, trained.synergies, trained.weights)
        return Model(card, Synergies.of(hand), {})

    def restore(self, model: Model) -> tuple[Vision, Learner]:
        """A trained model's parts. Only for a method that learns."""
        assert self.learner is not None
        vision = make_vision(model.card.hand.views, self.settings.vision)
        learner = self.learner(vision, model.card.hand, model.synergies, self.settings)
        model.restore(vision=vision, network=learner.network)
        return vision, learner

    def policy(self, model: Model, device: torch.device) -> Policy:
        if self.learner:
            vision, learner = self.restore(model)
            controller = partial(self.controller, vision, learner.network.to(device))
        else:
            controller = partial(self.controller, model.card.hand)
        return Policy(self.name, partial(controller, model.synergies, self.settings.plan), self.privileged)


class RssmMethod(RecipeSettings):
    model: RssmSettings = RssmSettings()
    train: WorldModelTraining = WorldModelTraining()
    plan: PredictiveSettings = PredictiveSettings()

    @model_validator(mode="after")
    def _predicts_a_code(self) -> Self:
        if self.vision.kind != "code":
            raise ValueError(
                "vision.kind must be 'code'; the world model of pixels is the method 'rssm-paper'"
            )
        return self


class PaperMethod(RecipeSettings):
    """The paper's sizes, with the repairs that docs/methods.md lists."""

    vision: VisionSettings = VisionSettings(kind="pixels", size=128, blur=0.1, depth_weight=0, relight=False)
    model: RssmSettings = RssmSettings(
        fingerwise=False,
        deterministic=100,
        stochastic=100,
        hidden=200,
        embedding=1024,
        activation="elu",
        gaps=(),
        min_deviation=0.1,
        deviation_shift=0,
    )
    train: WorldModelTraining = WorldModelTraining(
        updates=10_000,
        batch=50,
        window=21,
        learning_rate=6e-4,
        anneal=False,
        weight_decay=0,
        kl_weight=1,
        unseen_share=0,
        hide_first_action=True,
    )
    plan: PaperPlanning = PaperPlanning(
        iterations=40,
        samples=250,
        horizon=10,
        deviation=0.05,
        narrowest=1,
        shrink=1,
        momentum=0.8,
        temperature=0.3,
    )


class RegressionMethod(RecipeSettings):
    model: RegressionSettings = RegressionSettings()
    train: RegressionTraining = RegressionTraining()
    plan: OpenLoopSettings = OpenLoopSettings()


class ServoMethod(RegressionMethod):
    plan: ServoSettings = ServoSettings()


class OracleMethod(Settings):
    plan: OracleSettings = OracleSettings()


def _world_model(vision: Vision, hand: HandSpec, synergies: Synergies, settings: RssmMethod) -> Learner:
    return DistanceLearner(Rssm(vision, hand, synergies, settings.model), settings.train)


def _papers_model(vision: Vision, hand: HandSpec, synergies: Synergies, settings: PaperMethod) -> Learner:
    return LikelihoodLearner(Rssm(vision, hand, synergies, settings.model), settings.train)


def _regression(vision: Vision, hand: HandSpec, synergies: Synergies, settings: RegressionMethod) -> Learner:
    return RegressionLearner(Regression(vision, synergies.size, settings.model), settings.train)


METHODS = {
    method.name: method
    for method in (
        Method("rssm", RssmMethod(), PredictiveController, _world_model),
        Method("rssm-paper", PaperMethod(), PaperController, _papers_model),
        Method("regression-random", RegressionMethod(), OpenLoop, _regression),
        Method("servo", ServoMethod(), Servo, _regression),
        Method("oracle", OracleMethod(), Oracle, privileged=True),
    )
}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(unknown("method", name, METHODS))
    return METHODS[name]


def method_of(model: Model, changes: Mapping[str, Any]) -> Method:
    """The method with the settings that `model` was trained with. Only the planner's may change."""
    stock = find_method(model.card.method)
    trained = replace(stock, settings=stock.settings.parse(model.card.settings, "The model's settings"))
    method = trained.changed(changes)
    if method.training_key != trained.training_key:
        raise InputError(
            "--set: only settings under 'plan.' can change after training. Use 'vp train' for the rest."
        )
    return method
