"""The default settings of each method."""

from typing import Self

from pydantic import model_validator

from vpcore.control.actor import ActorSettings
from vpcore.control.horizon import HorizonPlanning, PaperPlanning
from vpcore.control.oracle import OracleSettings
from vpcore.control.predictive import PredictiveSettings
from vpcore.control.servo import OpenLoopSettings, ServoSettings
from vpcore.models.dreamer import DreamerSettings
from vpcore.models.regression import RegressionSettings
from vpcore.models.rssm import RssmSettings
from vpcore.models.vision import VisionSettings
from vpcore.settings import Settings
from vpcore.training.dreamer import DreamerTraining
from vpcore.training.own_model import OwnModelTraining
from vpcore.training.recipe import PracticeSettings, RecipeSettings
from vpcore.training.regression import RegressionTraining
from vpcore.training.world_model import WorldModelTraining

SMOOTH_CODE = VisionSettings(blur=0.7, components=96, whitening=0.4)
"""A code that changes slowly with the posture can be predicted from few episodes."""


class RssmMethod(RecipeSettings):
    vision: VisionSettings = SMOOTH_CODE
    model: RssmSettings = RssmSettings()
    train: WorldModelTraining = WorldModelTraining(
        updates=3000, weight_decay=0.2, motion_weight=2, unseen_share=0.6
    )
    plan: PredictiveSettings = PredictiveSettings()

    @model_validator(mode="after")
    def _predicts_a_code(self) -> Self:
        if self.vision.kind != "code":
            raise ValueError(
                "vision.kind must be 'code'; the world model of pixels is the method 'rssm-paper'"
            )
        return self


class RegressionMethod(RecipeSettings):
    model: RegressionSettings = RegressionSettings()
    train: RegressionTraining = RegressionTraining()
    plan: OpenLoopSettings = OpenLoopSettings()


class ServoMethod(RegressionMethod):
    plan: ServoSettings = ServoSettings()


class OracleMethod(Settings):
    synergies: bool = True
    plan: OracleSettings = OracleSettings()


class MiddleMethod(Settings):
    synergies: bool = True
    plan: Settings = Settings()


class OwnModelMethod(RecipeSettings):
    vision: VisionSettings = SMOOTH_CODE
    train: OwnModelTraining = OwnModelTraining()
    plan: HorizonPlanning = HorizonPlanning(
        iterations=12, samples=256, deviation=0.4, shrink=0.8, temperature=0.05, warm_start="repeat"
    )


_PICTURES = VisionSettings(kind="pixels", size=128, blur=0.1, depth_weight=0, relight=False)
_PRACTICE = PracticeSettings(rounds=4)
_ADAM = {"updates": 10_000, "learning_rate": 6e-4, "anneal": False, "weight_decay": 0}
_NETWORK = {
    "fingerwise": False,
    "deterministic": 100,
    "stochastic": 100,
    "hidden": 200,
    "embedding": 1024,
    "activation": "elu",
    "gaps": (),
    "min_deviation": 0.1,
    "deviation_shift": 0,
}
_TRAINING = _ADAM | {"batch": 50, "window": 21, "kl_weight": 1, "unseen_share": 0, "hide_first_action": True}


class PaperMethod(RecipeSettings):
    """Sections 1.1 and 1.2, with the repairs that `AS_PRINTED` undoes."""

    vision: VisionSettings = _PICTURES
    model: RssmSettings = RssmSettings.model_validate(_NETWORK)
    train: WorldModelTraining = WorldModelTraining.model_validate(_TRAINING)
    practice: PracticeSettings = _PRACTICE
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


AS_PRINTED = {
    "model.filters": (64, 32, 14, 8),
    "train.hide_first_action": False,
    "plan.cost": "latent",
    "plan.sampled": True,
    "plan.relative": False,
    "plan.temperature": 10,
}


class PaperRegressionMethod(RegressionMethod):
    """Section 4.1. An update has as many pictures as one of the world model's."""

    vision: VisionSettings = _PICTURES
    model: RegressionSettings = RegressionSettings(
        embedding=1024, hidden=400, filters=1, activation="elu", span=1
    )
    train: RegressionTraining = RegressionTraining.model_validate(_ADAM | {"batch": 50 * 21, "jitter": 0})
    practice: PracticeSettings = _PRACTICE


class DreamerMethod(RecipeSettings):
    """Section 4.4, with the repairs of `PaperMethod`."""

    vision: VisionSettings = _PICTURES
    model: DreamerSettings = DreamerSettings.model_validate(_NETWORK | {"stochastic": 30})
    train: DreamerTraining = DreamerTraining.model_validate(_TRAINING)
    practice: PracticeSettings = _PRACTICE
    plan: ActorSettings = ActorSettings()
