"""Where networks run, and whose."""

from typing import Any

from pydantic import Field, PositiveInt

from vpcore.models.device import pick_device
from vpcore.training.hardware import Hardware, Strategy
from vpflows.requests.base import Request


class ModelRequest(Request):
    set: dict[str, Any] = Field(default_factory=dict)
    """Settings of the method, by dotted key."""
    device: str = "auto"
    """auto, cpu, cuda or cuda:N."""
    plugins: list[str] = Field(default_factory=list)
    """Modules or files that add methods."""


class TrainingRequest(ModelRequest):
    devices: PositiveInt = 1
    """How many GPUs, or processes on the CPU, share each batch."""
    strategy: Strategy = "auto"
    """Lightning's. With several devices, auto is ddp."""

    def hardware(self) -> Hardware:
        """On the machine that asks."""
        return Hardware(pick_device(self.device), self.devices, self.strategy)
