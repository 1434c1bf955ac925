"""A world model and a cost of your own. Run them with:

vp run examples/own_model/experiment.yaml --plugin examples/own_model/residual_model.py
"""

import torch
from torch import Tensor, nn

from vpcore.plugin import Settings, WorldModel, cost, world_model


class Sizes(Settings):
    """`--set model.hidden=64` or an experiment file changes these."""

    hidden: int = 256


@world_model("residual", Sizes())
class Residual(WorldModel):
    """Its state is the image code itself. An MLP predicts how an action changes it."""

    def __init__(self, frame: tuple[int, ...], actions: int, sizes: Sizes) -> None:
        super().__init__()
        (code,), hidden = frame, sizes.hidden
        self.change = nn.Sequential(
            nn.Linear(code + actions, hidden),
            nn.SiLU(),
            nn.Linear(hidden, hidden),
            nn.SiLU(),
            nn.Linear(hidden, code),
        )

    def encode(self, frames: Tensor) -> Tensor:
        return frames

    def step(self, states: Tensor, actions: Tensor) -> Tensor:
        return states + self.change(torch.cat([states, actions], -1))

    def loss(self, frames: Tensor, actions: Tensor) -> Tensor:
        """Action t leads from frame t to frame t + 1."""
        return (self.step(frames[:, :-1], actions) - frames[:, 1:]).norm(dim=-1).mean()

    def decode(self, states: Tensor) -> Tensor:
        """Optional. With it, the training's run gets a picture of the predictions."""
        return states


@cost("manhattan")
def manhattan(predicted: Tensor, goal: Tensor) -> Tensor:
    return (predicted - goal).abs().flatten(1).sum(1)
