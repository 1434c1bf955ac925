"""Layers with separate weights for each finger, on tensors of (fingers, batch, size).

A finger's motion depends mostly on its own motors. A dense network must learn that from the data; with
it built in, the same episodes give half the prediction error.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn


class FingerLinear(nn.Module):
    def __init__(self, fingers: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = (2 / inputs) ** 0.5
        self.weight = nn.Parameter(torch.empty(fingers, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(fingers, 1, outputs))

    def forward(self, values: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, values, self.weight)


def finger_mlp(fingers: int, *widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (FingerLinear(fingers, *pair), nn.SiLU())]
    return nn.Sequential(*layers[:-1])


class FingerGru(nn.Module):
    """`torch.nn.GRUCell` for each finger."""

    def __init__(self, fingers: int, inputs: int, size: int) -> None:
        super().__init__()
        self._sizes = (2 * size, size)
        self.from_input = FingerLinear(fingers, inputs, 3 * size)
        self.from_state = FingerLinear(fingers, size, 3 * size)

    def forward(self, inputs: Tensor, state: Tensor) -> Tensor:
        input_gates, input_new = self.from_input(inputs).split(self._sizes, -1)
        state_gates, state_new = self.from_state(state).split(self._sizes, -1)
        reset, keep = torch.sigmoid(input_gates + state_gates).chunk(2, -1)
        return torch.lerp(torch.tanh(torch.addcmul(input_new, reset, state_new)), state, keep)


def together(values: Tensor) -> Tensor:
    """(fingers, batch, size) to (batch, fingers x size)."""
    return values.transpose(0, 1).flatten(1)


def apart(values: Tensor, fingers: int) -> Tensor:
    """(batch, fingers x size) to (fingers, batch, size)."""
    return torch.unflatten(values, 1, (fingers, values.shape[1] // fingers)).transpose(0, 1)
