"""From a world model's latent state (fingers, batch, size) to frames (batch, *frame)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from vpcore.models.fingerwise import finger_mlp, together
from vpcore.models.vision import Vision

SEED_SHAPE = (32, 4, 4)
"""The paper's 512 values, as the picture that five doublings take to 128x128."""


class CodeDecoder(nn.Module):
    """A frame is the sum of what each finger shows, plus a correction for where they hide each other."""

    def __init__(self, fingers: int, latent: int, hidden: int, shared: int, code: int) -> None:
        super().__init__()
        self._sizes = (code, shared)
        self.parts = finger_mlp(fingers, latent, hidden, hidden, code + shared)
        self.overlap = nn.Linear(shared, code)

    def forward(self, latent: Tensor) -> Tensor:
        return self._compose(self.parts(latent).sum(0))

    def one_finger_at_a_time(self, latent: Tensor) -> Tensor:
        """Frames (fingers, batch, code), each with one finger at a state and the others at their first."""
        parts = self.parts(latent)
        return self._compose(parts + (parts[:, :1].sum(0) - parts[:, :1]))

    def _compose(self, total: Tensor) -> Tensor:
        shown, depths = total.split(self._sizes, -1)
        frame: Tensor = shown + self.overlap(silu(depths))
        return frame


class ConvDecoder(nn.Module):
    """The paper's decoder (section 1.1.5): one dense layer, then transposed convolutions for each view."""

    def __init__(self, vision: Vision, latent: int, filters: tuple[int, ...]) -> None:
        super().__init__()
        self.seed = nn.Linear(latent, torch.Size(SEED_SHAPE).numel())
        inner = filters[: vision.grid.size.bit_length() - 4]
        self.views = nn.ModuleList(_stack(SEED_SHAPE[0], *inner, len(keys)) for keys in vision.grid.keys)

    def forward(self, latent: Tensor) -> Tensor:
        seed = self.seed(together(latent)).unflatten(1, SEED_SHAPE)
        return torch.cat([view(seed.contiguous(memory_format=torch.channels_last)) for view in self.views], 1)


def _stack(*channels: int) -> nn.Sequential:
    layers = [
        layer for pair in pairwise(channels) for layer in (nn.ConvTranspose2d(*pair, 5, 2, 2, 1), nn.ReLU())
    ]
    return nn.Sequential(*layers[:-1])
