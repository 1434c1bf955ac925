"""One training, with validation, checkpoints and a progress bar."""

import logging
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import Logger

from vpcore.data.seeds import derive_seed
from vpcore.errors import VpError
from vpcore.progress import Advance, progress
from vpcore.training.datamodule import UPDATES_PER_EPOCH, WindowData
from vpcore.training.dataset import Dataset
from vpcore.training.learner import Learner

CHECKPOINT = "latest"


@dataclass(frozen=True)
class Setup:
    """The circumstances of a training."""

    seed: int = 0
    device: torch.device = torch.device("cpu")  # noqa: RUF009
    logger: Logger | None = None
    checkpoints: Path | None = None
    """A folder of this training's own. If it holds a checkpoint, the training goes on from there."""


def fit(learner: Learner, dataset: Dataset, setup: Setup, label: str) -> None:
    """Train in place, and leave the learner on the CPU."""
    settings, device = learner.schedule, setup.device
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    with progress(label, settings.updates) as advance, warnings.catch_warnings():
        # Lightning's advice is about choices that are made here, not by the user.
        warnings.filterwarnings("ignore", module=r"lightning\.")
        callbacks: list[Callback] = [_Overseer(setup.seed, advance)]
        resume = None
        if setup.checkpoints:
            callbacks.append(
                ModelCheckpoint(
                    setup.checkpoints, CHECKPOINT, enable_version_counter=False, save_on_train_epoch_end=True
                )
            )
            resume = next(setup.checkpoints.glob(f"{CHECKPOINT}.ckpt"), None)
        trainer = Trainer(
            accelerator=device.type,
            devices=1 if device.index is None else [device.index],
            plugins=[LightningEnvironment()],  # looking for a cluster would start MPI where it is installed
            max_steps=settings.updates,
            gradient_clip_val=settings.clip,
            logger=setup.logger or False,
            callbacks=callbacks,
            enable_checkpointing=setup.checkpoints is not None,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        )
        data = WindowData(dataset, learner.window, settings.batch, setup.seed, device)
        try:
            trainer.fit(learner, datamodule=data, ckpt_path=resume, weights_only=True)
            if settings.updates % UPDATES_PER_EPOCH:
                trainer.validate(learner, datamodule=data, verbose=False)
        except SystemExit as exit:
            # Lightning turns Ctrl-C into an ordinary failure.
            raise exit.__context__ if isinstance(exit.__context__, KeyboardInterrupt) else exit from None
    learner.cpu().eval()
    _check_finite(learner)


class _Overseer(Callback):
    """Reports progress, and seeds each epoch so that a resumed training draws the same noise."""

    def __init__(self, seed: int, advance: Advance) -> None:
        self._seed, self._advance = seed, advance

    def on_train_start(self, trainer: Trainer, learner: LightningModule) -> None:
        self._advance(trainer.global_step)

    def on_train_epoch_start(self, trainer: Trainer, learner: LightningModule) -> None:
        _check_finite(learner)
        torch.manual_seed(derive_seed("training", self._seed, trainer.global_step))

    def on_train_batch_end(self, *args: Any, **kwargs: Any) -> None:
        self._advance(1)


def _check_finite(learner: LightningModule) -> None:
    if not all(weight.isfinite().all() for weight in learner.parameters()):
        raise VpError("Training diverged. Try a smaller rate, with --set train.learning_rate=...")
