"""Training a user's own world model by its own loss."""

import torch
from pydantic import Field
from torch import Tensor

from vpcore.models.world import WorldModel
from vpcore.training.learner import Learner, TrainSettings
from vpcore.training.windows import Batch


class OwnModelTraining(TrainSettings):
    window: int = Field(4, ge=2)
    """Frames in each sample."""


class OwnModelLearner(Learner):
    network: WorldModel

    def __init__(self, network: WorldModel, settings: OwnModelTraining) -> None:
        super().__init__(settings)
        self.network, self.window = network, settings.window

    def world(self) -> WorldModel:
        return self.network

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Windows of each length go to the model separately, so that its author need not think of padding."""
        lengths, parts = batch.valid.sum(1), []
        for length in lengths.unique().tolist():
            rows = lengths == length
            loss = self.network.loss(batch.frames[rows, :length], batch.actions[rows, 1:length])
            parts.append(loss * rows.sum() / len(rows))
        return {"loss": torch.stack(parts).sum()}
