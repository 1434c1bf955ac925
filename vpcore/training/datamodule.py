"""Windows, served to Lightning."""

from collections.abc import Iterator

import torch
from lightning import LightningDataModule

from vpcore.training.dataset import Dataset
from vpcore.training.windows import Batch, Windows

UPDATES_PER_EPOCH = 250
"""Windows are drawn with replacement, so an epoch is just the gap between validations and checkpoints."""
VALIDATION_WINDOWS = 1024


class WindowData(LightningDataModule):
    def __init__(self, dataset: Dataset, length: int, batch: int, seed: int) -> None:
        super().__init__()
        self._training = Windows(list(dataset.training.values()), length)
        self._validation = Windows(list(dataset.validation.values()), length)
        self._batch, self._seed = batch, seed

    def setup(self, stage: str) -> None:
        assert self.trainer is not None
        for windows in (self._training, self._validation):
            windows.move_to(self.trainer.strategy.root_device)

    def __iter__(self) -> Iterator[Batch]:
        """Several processes share each batch, so their number does not change what is learned from."""
        assert self.trainer is not None
        first, share = (
            self.trainer.global_step,
            slice(self.trainer.global_rank, None, self.trainer.world_size),
        )
        for update in range(first, first + len(self)):
            yield self._training.draw(self._batch, self._seed, update, share)

    def __len__(self) -> int:
        return UPDATES_PER_EPOCH

    def train_dataloader(self) -> "WindowData":
        return self

    def val_dataloader(self) -> "_Validation":
        return _Validation(self._validation, self._batch)


class _Validation:
    """Evenly spaced windows, the same each time."""

    def __init__(self, windows: Windows, batch: int) -> None:
        self._windows = windows
        count = min(len(windows), VALIDATION_WINDOWS)
        self._batches = (torch.arange(count) * len(windows) // count).split(batch)

    def __iter__(self) -> Iterator[Batch]:
        return map(self._windows.take, self._batches)

    def __len__(self) -> int:
        return len(self._batches)
