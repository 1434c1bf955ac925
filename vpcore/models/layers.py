"""Building blocks that the networks share."""

from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn

from vpcore.models.vision import Pixels, Vision

FILTERS = (4, 8, 16, 32, 64)
"""Of the paper's encoder (section 1.1.1)."""
Activation = Literal["silu", "elu"]
ACTIVATIONS: dict[Activation, type[nn.Module]] = {"silu": nn.SiLU, "elu": nn.ELU}


def mlp(*widths: int, activation: Activation = "silu") -> nn.Sequential:
    """Dense layers with the activation after each but the last."""
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), ACTIVATIONS[activation]())]
    return nn.Sequential(*layers[:-1])


class ConvEncoder(nn.Module):
    """The paper's encoder: a CNN for each view, then one dense layer over them all."""

    def __init__(self, vision: Pixels, embedding: int, width: int) -> None:
        super().__init__()
        self._channels = [len(keys) for keys in vision.grid.keys]
        filters = [count * width for count in FILTERS[: vision.grid.size.bit_length() - 3]]
        self.views = nn.ModuleList(_cnn(channels, *filters) for channels in self._channels)
        side = vision.grid.size >> len(filters)
        self.merge = nn.Linear(len(self.views) * filters[-1] * side**2, embedding)

    def forward(self, frames: Tensor) -> Tensor:
        """(..., channels, size, size) to (..., embedding)."""
        views = frames.flatten(0, -4).split(self._channels, 1)
        features = [
            cnn(view.contiguous(memory_format=torch.channels_last))
            for cnn, view in zip(self.views, views, strict=True)
        ]
        embedding: Tensor = self.merge(torch.cat(features, 1))
        return embedding.reshape(*frames.shape[:-3], -1)


def _cnn(*channels: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(channels) for layer in (nn.Conv2d(*pair, 4, 2, 1), nn.ReLU())]
    return nn.Sequential(*layers, nn.Flatten())


def make_encoder(vision: Vision, embedding: int, width: int = 1) -> nn.Module:
    """From frames to an embedding, before its activation. `width` multiplies a CNN's filters."""
    if isinstance(vision, Pixels):
        return ConvEncoder(vision, embedding, width)
    return nn.Linear(vision.shape[0], embedding)
