"""Where networks run."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from vpcore.errors import InputError


def pick_device(name: str) -> torch.device:
    """`auto` is the first CUDA GPU if there is one, and otherwise the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    choices = ["auto", "cpu", *(["cuda", *gpus] if gpus else [])]
    if name not in choices:
        raise InputError(f"--device: this machine has no '{name}'. Choose from: {', '.join(choices)}.")
    return torch.device(name)


@contextmanager
def cpu_threads(count: int) -> Iterator[None]:
    """Small layers on several threads run ten times slower whenever one of the cores is busy."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
