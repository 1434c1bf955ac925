"""The regression's losses."""

from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from vpcore.models.regression import Regression
from vpcore.training.learner import Learner, TrainSettings
from vpcore.training.windows import Batch


class RegressionTraining(TrainSettings):
    updates: PositiveInt = 10_000
    batch: PositiveInt = 128
    weight_decay: NonNegativeFloat = 2.0
    objective: Literal["likelihood", "distance"] = "likelihood"
    """The paper's Eq. 6, or the Euclidean distance of the mean action."""
    jitter: NonNegativeFloat = 0.3
    """Deviation of the noise that is added to the frames, against overfitting."""


class RegressionLearner(Learner):
    network: Regression
    window = 2
    error = "distance"

    def __init__(self, network: Regression, settings: RegressionTraining) -> None:
        super().__init__(settings)
        self.network, self._settings = network, settings

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        frames, actions = batch.frames[:, 1], batch.actions[:, 1]
        if self.training and self._settings.jitter:
            frames = frames + self._settings.jitter * torch.randn_like(frames)
        mean, deviation = self.network(frames)
        distance = (self.network.squash(mean) - actions).norm(dim=-1).mean()
        if self._settings.objective == "distance":
            return {"distance": distance, "loss": distance}
        # The squashing's term of the log-likelihood does not depend on the weights, and is left out.
        surprise = 0.5 * ((self.network.unsquash(actions) - mean) / deviation).square() + deviation.log()
        return {"distance": distance, "loss": surprise.sum(-1).mean()}
