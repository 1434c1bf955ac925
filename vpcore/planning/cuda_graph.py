"""Replaying a function's GPU kernels without Python, which would take longer to launch them than they run."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

Function = Callable[..., tuple[Tensor, ...]]


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    outputs: tuple[Tensor, ...]


class Replayed:
    """Records `function` once for each set of input shapes. On the CPU it just calls it.

    The function may depend only on its tensor arguments, on fixed weights and on `generator`.
    """

    def __init__(self, function: Function, generator: torch.Generator) -> None:
        self._function, self._generator = function, generator
        self._recordings: dict[tuple[torch.Size, ...], _Recording] = {}

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        if not inputs[0].is_cuda:
            return self._function(*inputs)
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self._recordings:
            self._recordings[shapes] = self._record([tensor.clone() for tensor in inputs])
        recording = self._recordings[shapes]
        for place, tensor in zip(recording.inputs, inputs, strict=True):
            place.copy_(tensor)
        recording.graph.replay()
        return tuple(tensor.clone() for tensor in recording.outputs)

    def _record(self, inputs: list[Tensor]) -> _Recording:
        before = self._generator.get_state()
        self._function(*inputs)  # libraries allocate and compile on first use, which cannot be recorded
        self._generator.set_state(before)
        graph = torch.cuda.CUDAGraph()
        graph.register_generator_state(self._generator)
        with torch.cuda.graph(graph):
            outputs = self._function(*inputs)
        return _Recording(graph, inputs, outputs)
