"""One training, with validation, checkpoints and a progress bar."""

import logging
import multiprocessing
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import Logger

from vpcore.data.seeds import derive_seed
from vpcore.errors import Diverged, InputError
from vpcore.progress import Advance, progress
from vpcore.training.datamodule import WindowData
from vpcore.training.dataset import Dataset
from vpcore.training.hardware import Hardware
from vpcore.training.learner import Learner

CHECKPOINT = "latest"


@dataclass(frozen=True)
class Setup:
    """The circumstances of a training."""

    seed: int = 0
    hardware: Hardware = Hardware()  # noqa: RUF009
    logger: Logger | None = None
    checkpoints: Path | None = None
    """A folder of this training's own. If it holds a checkpoint, the training goes on from there."""


def fit(learner: Learner, dataset: Dataset, setup: Setup, label: str) -> None:
    """Train in place, and leave the learner on the CPU."""
    settings, hardware = learner.schedule, setup.hardware
    if settings.batch < hardware.devices:
        raise InputError(f"--devices: {hardware.devices} cannot share a batch of {settings.batch}.")
    with (
        progress(label, settings.updates) as bar,
        _relayed(bar) if hardware.spawns else nullcontext(bar) as advance,
        hardware.trainer_options() as options,
        warnings.catch_warnings(),
    ):
        _hush()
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
            **options,
            max_steps=settings.updates,
            logger=setup.logger or False,
            callbacks=callbacks,
            enable_checkpointing=setup.checkpoints is not None,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        )
        data = WindowData(dataset, learner.window, settings.batch, setup.seed)
        try:
            trainer.fit(learner, datamodule=data, ckpt_path=resume, weights_only=True)
        except SystemExit as exit:
            # Lightning turns Ctrl-C into an ordinary failure.
            raise exit.__context__ if isinstance(exit.__context__, KeyboardInterrupt) else exit from None
    learner.cpu().eval()
    if _has_diverged(learner):
        raise Diverged(f"{label} diverged. Try a smaller train.learning_rate.")


class _Overseer(Callback):
    """Reports progress, and seeds each epoch so that a resumed training draws the same noise."""

    def __init__(self, seed: int, advance: Advance) -> None:
        self._seed, self._advance = seed, advance

    def setup(self, *args: Any, **kwargs: Any) -> None:
        _hush()  # again, since this may be a new process

    def on_train_start(self, trainer: Trainer, learner: LightningModule) -> None:
        if trainer.is_global_zero:
            self._advance(trainer.global_step)

    def on_train_epoch_start(self, trainer: Trainer, learner: LightningModule) -> None:
        trainer.should_stop = _has_diverged(learner)
        torch.manual_seed(derive_seed("training", self._seed, trainer.global_step) + trainer.global_rank)

    def on_train_batch_end(self, trainer: Trainer, *args: Any, **kwargs: Any) -> None:
        # Asking to stop makes Lightning validate once more, even in the middle of an epoch.
        trainer.should_stop |= trainer.global_step == trainer.max_steps
        if trainer.is_global_zero:
            self._advance(1)


@contextmanager
def _relayed(advance: Advance) -> Iterator[Advance]:
    """An `advance` that a spawned process can call."""
    amounts = multiprocessing.get_context("spawn").SimpleQueue()

    def relay() -> None:
        for amount in iter(amounts.get, None):
            advance(amount)

    threading.Thread(target=relay, daemon=True).start()
    try:
        yield amounts.put
    finally:
        amounts.put(None)


def _hush() -> None:
    """Lightning's advice is about choices that are made here, not by the user."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module=r"lightning\.")


def _has_diverged(learner: LightningModule) -> bool:
    return not all(weight.isfinite().all() for weight in learner.parameters())
