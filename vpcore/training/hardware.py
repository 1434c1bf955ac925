"""Which devices a training uses, and how several of them work together."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy

from vpcore.errors import InputError

Strategy = Literal["auto", "ddp", "ddp_spawn", "ddp_find_unused_parameters_true"]
"""Lightning's names. All spawn their processes: running the command again would repeat its flow."""


@dataclass(frozen=True)
class Hardware:
    device: torch.device = torch.device("cpu")  # noqa: RUF009
    """The first one."""
    devices: int = 1
    strategy: Strategy = "auto"

    def __post_init__(self) -> None:
        if self.device.type == "cuda" and self._indices[-1] >= torch.cuda.device_count():
            raise InputError(f"--devices: this machine has only {torch.cuda.device_count()} GPUs.")

    @property
    def spawns(self) -> bool:
        return self.devices > 1 or self.strategy != "auto"

    @contextmanager
    def trainer_options(self) -> Iterator[dict[str, Any]]:
        """No process of the training outlives this context."""
        options = {
            "accelerator": self.device.type,
            "devices": self._indices if self.device.type == "cuda" else self.devices,
            "plugins": [
                LightningEnvironment()
            ],  # looking for a cluster would start MPI where it is installed
        }
        if not self.spawns:
            yield options
            return
        with tempfile.TemporaryDirectory() as scratch:
            strategy = _LocalDdp(Path(scratch, "meeting"), "find_unused" in self.strategy, self.devices)
            try:
                yield options | {"strategy": strategy}
            finally:
                for process in getattr(strategy.launcher, "procs", ()):
                    process.kill()

    @property
    def _indices(self) -> list[int]:
        first = self.device.index or 0
        return list(range(first, first + self.devices))


class _LocalDdp(DDPStrategy):
    """The processes meet through a file, since torch's usual meeting point listens on every interface."""

    def __init__(self, meeting: Path, find_unused: bool, processes: int) -> None:
        super().__init__(start_method="spawn", find_unused_parameters=find_unused)
        self._meeting, self._threads = meeting, max(1, torch.get_num_threads() // processes)

    def setup_distributed(self) -> None:
        torch.set_num_threads(self._threads)
        for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ[variable] = "lo0" if sys.platform == "darwin" else "lo"
        self.set_world_ranks()
        torch.distributed.init_process_group(
            "nccl" if self.root_device.type == "cuda" else "gloo",
            self._meeting.as_uri(),
            rank=self.global_rank,
            world_size=self.world_size,
        )
        super().setup_distributed()
