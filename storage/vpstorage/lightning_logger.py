"""Lightning's curves, sent to a run that someone else opens and closes."""

from collections.abc import Mapping
from typing import Any

from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_only

from vpstorage.run import Run


class RunLogger(Logger):
    """Lightning's own MLflow logger would mark the run finished before its model is registered."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self._run = run

    @property
    def name(self) -> str:
        return "mlflow"

    @property
    def version(self) -> str:
        return self._run.id

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self._run.log_metrics(
            {step or 0: {name: value for name, value in metrics.items() if name != "epoch"}}
        )

    def log_hyperparams(self, *args: Any, **kwargs: Any) -> None:
        """The run's owner logs the settings."""
