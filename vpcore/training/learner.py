"""What all trainings share: the optimiser, its schedule and the logging of losses."""

from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from vpcore.models.world import WorldModel
from vpcore.settings import Settings
from vpcore.training.windows import Batch

WARM_UP = 0.1
"""The share of the updates over which the learning rate rises to its peak."""


class TrainSettings(Settings):
    updates: PositiveInt = 4000
    batch: PositiveInt = 48
    learning_rate: PositiveFloat = 3e-3
    anneal: bool = True
    """Whether the learning rate rises to that peak and then falls in a line to 0, or stays constant."""
    weight_decay: NonNegativeFloat = 0.01
    clip: PositiveFloat = 100.0
    """The greatest norm of a gradient."""
    held_out: float = Field(0.05, gt=0, lt=1)
    """The share of the episodes kept for validation."""


class Learner(LightningModule):
    """A network and its losses."""

    network: nn.Module
    window: int
    """Frames in each sample of a batch."""
    error = "loss"
    """The loss that says best how far predictions miss. It is positive, and its rise is drift."""

    def __init__(self, settings: TrainSettings) -> None:
        super().__init__()
        self.schedule = settings

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Named scalars. The one called `loss` is minimised."""
        raise NotImplementedError

    def world(self) -> WorldModel | None:
        """The network as a world model, if it predicts."""
        return None

    def parameter_groups(self) -> list[dict[str, Any]]:
        """For the optimiser. Each group's gradient is clipped on its own."""
        return [{"params": list(self.parameters())}]

    def training_step(self, batch: Batch) -> Tensor:
        losses = self.losses(batch)
        self.log(
            "train_loss", losses["loss"].detach(), on_step=False, on_epoch=True, batch_size=1, sync_dist=True
        )
        return losses["loss"]

    def validation_step(self, batch: Batch) -> None:
        losses = {f"val_{name}": value for name, value in self.losses(batch).items()}
        self.log_dict(losses, batch_size=len(batch.frames))

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        for group in optimizer.param_groups:
            nn.utils.clip_grad_norm_(group["params"], self.schedule.clip)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        settings = self.schedule
        optimiser = torch.optim.AdamW(
            self.parameter_groups(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )

        def share(update: int) -> float:
            done = (update + 0.5) / settings.updates
            return max(min(done / WARM_UP, (1 - done) / (1 - WARM_UP)), 0) if settings.anneal else 1

        scheduler = torch.optim.lr_scheduler.LambdaLR(optimiser, share)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}


def masked_mean(values: Tensor, valid: Tensor) -> Tensor:
    return (values * valid).sum() / valid.sum()
