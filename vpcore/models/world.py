"""All that planning needs of a world model. A user's own model subclasses it; the RSSM is adapted to it."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from vpcore.models.fingerwise import apart, together
from vpcore.models.rssm import Rssm, State


class WorldModel(nn.Module):
    """States are (n, size), actions (n, actions) in [-1, 1], and frames (n, *frame)."""

    def encode(self, frames: Tensor) -> Tensor:
        """The states that frames show, each seen alone."""
        raise NotImplementedError

    def step(self, states: Tensor, actions: Tensor) -> Tensor:
        """The states that are expected after the actions."""
        raise NotImplementedError

    def loss(self, frames: Tensor, actions: Tensor) -> Tensor:
        """A positive scalar, for frames (n, T + 1, *frame) and the actions (n, T, actions) between them."""
        raise NotImplementedError

    def observe(self, states: Tensor, actions: Tensor, frames: Tensor) -> Tensor:
        """The states after the actions, given the frames that followed. A model with memory overrides it."""
        return self.encode(frames)

    def decode(self, states: Tensor) -> Tensor:
        """The frames that states would show. Optional."""
        raise NotImplementedError

    def latent(self, states: Tensor) -> Tensor:
        """The part of the states that is compared with a goal's."""
        return states

    @classmethod
    def decodes(cls) -> bool:
        return cls.decode is not WorldModel.decode


class FlatRssm(WorldModel):
    """An RSSM whose state is one row. Its latent is the paper's z = [h; s]."""

    def __init__(self, rssm: Rssm, noise: Callable[[Tensor], Tensor] | None = None) -> None:
        """With `noise`, which is like `torch.randn_like`, steps draw their states; otherwise, means."""
        super().__init__()
        self.rssm, self._noise = rssm, noise
        self._sizes = [rssm.actuation.fingers * part.shape[-1] for part in rssm.initial(0)]

    def encode(self, frames: Tensor) -> Tensor:
        """The posterior's mean for a frame that is taken as the first of an episode."""
        start = self.rssm.initial(len(frames))
        return self.pack(self.rssm.observe(start, start.action, frames))

    def step(self, states: Tensor, actions: Tensor) -> Tensor:
        state, action = self._unpack(states), self.rssm.actuation.by_finger(actions)
        return self.pack(self.rssm.imagine(state, action, self._draw(state)))

    def observe(self, states: Tensor, actions: Tensor, frames: Tensor) -> Tensor:
        state, action = self._unpack(states), self.rssm.actuation.by_finger(actions)
        return self.pack(self.rssm.observe(state, action, frames, self._draw(state)))

    def decode(self, states: Tensor) -> Tensor:
        return self.rssm.decode(*self._unpack(states)[:2])

    def latent(self, states: Tensor) -> Tensor:
        return states[..., : sum(self._sizes[:2])]

    @staticmethod
    def pack(state: State) -> Tensor:
        return torch.cat([together(part) for part in state], 1)

    def _unpack(self, states: Tensor) -> State:
        return State(*(apart(part, self.rssm.actuation.fingers) for part in states.split(self._sizes, 1)))

    def _draw(self, state: State) -> Tensor | None:
        return self._noise(state.stochastic) if self._noise else None
