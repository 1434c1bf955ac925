"""A hand's actions laid out finger by finger, and the play that they leave in its motors."""

import numpy as np
import torch
from torch import Tensor, nn

from vpcore.data.arrays import Array
from vpcore.data.spec import HandSpec
from vpcore.data.synergies import Synergies

STROKE_TRIALS = 4096


class Actuation(nn.Module):
    """Fingers with fewer actions than the rest are padded with actions that stay 0."""

    placement: Tensor
    """(fingers, all actions, width): 1 where an action sits in its finger's row."""
    travel: Tensor
    """(fingers, width, plays): how far each action moves each motor, in units of each gap."""
    stroke: Tensor
    """(fingers, 1, width): a change of action, of length 1, that turns all of each finger's motors far."""

    def __init__(
        self, hand: HandSpec, synergies: Synergies, gaps: tuple[float, ...], fingerwise: bool = True
    ) -> None:
        super().__init__()
        groups = hand.motor_slices().values() if fingerwise else [slice(None)]
        blocks = [synergies.basis[:, motors] for motors in groups]
        blocks = [block for block in blocks if block.any()]
        owned = [np.flatnonzero(block.any(1)) for block in blocks]
        self.fingers, self.width = len(blocks), max(map(len, owned))
        placement = torch.zeros(self.fingers, synergies.size, self.width)
        travel = torch.zeros(self.fingers, self.width, max(block.shape[1] for block in blocks))
        stroke = torch.zeros(self.fingers, 1, self.width)
        for finger, (block, actions) in enumerate(zip(blocks, owned, strict=True)):
            placement[finger, actions, range(len(actions))] = 1
            reach = np.abs(block).sum(0)
            travel[finger, : len(actions), : len(reach)] = torch.tensor(
                block[actions] / reach[reach > 0].mean()
            )
            stroke[finger, 0, : len(actions)] = torch.tensor(_stroke(block[actions][:, reach > 0]))
        self.register_buffer("stroke", stroke, persistent=False)
        self.register_buffer("placement", placement, persistent=False)
        self.register_buffer("travel", (travel[..., None] / torch.tensor(gaps)).flatten(2), persistent=False)
        self.plays = self.travel.shape[2]

    @property
    def used(self) -> Tensor:
        """(fingers, 1, width): 1 for a real action, 0 for padding."""
        return self.placement.sum(1, keepdim=True)

    def by_finger(self, actions: Tensor) -> Tensor:
        """(batch, all actions) to (fingers, batch, width)."""
        return actions @ self.placement

    def flat(self, actions: Tensor) -> Tensor:
        """(fingers, batch, width) to (batch, all actions)."""
        return (actions @ self.placement.mT).sum(0)

    def play(self, before: Tensor, change: Tensor) -> Tensor:
        """Where each motor would stand in a backlash of each gap, from -1 to 1, after a change of action.

        The true gap is unknown; the network mixes these (a Prandtl-Ishlinskii model of hysteresis).
        """
        return torch.baddbmm(before, change, self.travel).clamp(-1, 1)


def _stroke(basis: Array) -> Array:
    """Of many directions, the one with the greatest product of travels; `basis` is (actions, motors)."""
    directions = np.random.default_rng(0).normal(size=(STROKE_TRIALS, len(basis)))
    directions *= np.sign(directions[:, :1]) / np.linalg.norm(directions, axis=1, keepdims=True)
    best: Array = directions[np.log(np.abs(directions @ basis)).sum(1).argmax()]
    return best
