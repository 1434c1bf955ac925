"""The recurrent state-space model (section 1.1 of the paper), with a state for each finger.

States and actions are (fingers, batch, size); frames are (batch, *frame).
"""

from typing import NamedTuple

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import silu, softplus

from vpcore.data.spec import HandSpec
from vpcore.data.synergies import Synergies
from vpcore.models.actuation import Actuation
from vpcore.models.fingerwise import FingerGru, FingerLinear, apart, finger_mlp, together
from vpcore.models.layers import make_encoder, mlp
from vpcore.models.vision import Vision
from vpcore.settings import Settings

REVERSAL_GAIN = 5.0
DEVIATION_SHIFT = -3.0
"""Starts the deviations small, so that early samples do not drown what the posterior has seen."""


class RssmSettings(Settings):
    deterministic: PositiveInt = 8
    """Units of a finger's GRU, for each of its actions."""
    stochastic: PositiveInt = 2
    """Size of a finger's stochastic state, for each of its actions."""
    hidden: PositiveInt = 64
    """Width of a finger's layers."""
    embedding: PositiveInt = 128
    """Width of the layers that see all fingers: the embedding, and the decoder's overlaps."""
    contact: NonNegativeInt = 16
    """How many values each finger learns of the others at each step."""
    gaps: tuple[PositiveFloat, ...] = (0.015, 0.06)
    """Half-widths of backlash that the model can represent, as shares of a motor's reach."""
    min_deviation: PositiveFloat = 0.02
    contact_dropout: float = Field(0.3, ge=0, lt=1)
    """How often training hides those values, so that a finger relies on them only in contact."""


class State(NamedTuple):
    deterministic: Tensor
    stochastic: Tensor
    action: Tensor
    """The action that led here."""
    play: Tensor

    def repeat(self, count: int) -> "State":
        return State(*(part.expand(-1, count, -1) for part in self))


class Gaussian(NamedTuple):
    mean: Tensor
    deviation: Tensor

    def kl(self, other: "Gaussian") -> Tensor:
        """KL(self || other) in nats, summed over the last axis."""
        ratio = (self.deviation / other.deviation).square()
        return 0.5 * (ratio + ((self.mean - other.mean) / other.deviation).square() - 1 - ratio.log()).sum(-1)


class CodeDecoder(nn.Module):
    """A frame is the sum of what each finger shows, plus a correction for where they hide each other."""

    def __init__(self, fingers: int, state: int, code: int, settings: RssmSettings) -> None:
        super().__init__()
        self._sizes = (code, settings.embedding)
        self.parts = finger_mlp(fingers, state, settings.hidden, settings.hidden, code + settings.embedding)
        self.overlap = nn.Linear(settings.embedding, code)

    def forward(self, stochastic: Tensor) -> Tensor:
        return self._compose(self.parts(stochastic).sum(0))

    def one_finger_at_a_time(self, stochastic: Tensor) -> Tensor:
        """Frames (fingers, batch, code), each with one finger at a state and the others at their first."""
        parts = self.parts(stochastic)
        return self._compose(parts + (parts[:, :1].sum(0) - parts[:, :1]))

    def _compose(self, total: Tensor) -> Tensor:
        shown, depths = total.split(self._sizes, -1)
        frame: Tensor = shown + self.overlap(silu(depths))
        return frame


class Rssm(nn.Module):
    typical_error: Tensor
    """The mean distance of a one-step prediction from the frame that followed, on held-out episodes."""

    def __init__(self, vision: Vision, hand: HandSpec, synergies: Synergies, settings: RssmSettings) -> None:
        super().__init__()
        self.settings = settings
        self.actuation = Actuation(hand, synergies, settings.gaps)
        fingers, actions, hidden = self.actuation.fingers, self.actuation.width, settings.hidden
        deterministic, stochastic = (
            size * max(actions, 3) for size in (settings.deterministic, settings.stochastic)
        )
        self._sizes = (deterministic, stochastic, actions, self.actuation.plays)
        contact = settings.contact if fingers > 1 else 0
        self.encoder = nn.Sequential(
            make_encoder(vision, settings.embedding), nn.Linear(settings.embedding, fingers * hidden)
        )
        self.contact = mlp(fingers * (stochastic + actions), hidden, fingers * contact) if contact else None
        self.drive = FingerLinear(fingers, stochastic + 2 * actions + self.actuation.plays + contact, hidden)
        self.gru = FingerGru(fingers, hidden, deterministic)
        self.prior_head = finger_mlp(fingers, deterministic, hidden, 2 * stochastic)
        self.posterior_input = FingerLinear(fingers, deterministic, hidden)
        self.posterior_head = FingerLinear(fingers, hidden, 2 * stochastic)
        self.decoder = CodeDecoder(fingers, stochastic, vision.shape[0], settings)
        self.guess_head = FingerLinear(fingers, hidden, actions)
        self.register_buffer("typical_error", torch.tensor(torch.inf))

    def initial(self, count: int) -> State:
        return State(
            *(self.drive.bias.new_zeros(self.actuation.fingers, count, size) for size in self._sizes)
        )

    def embed(self, frames: Tensor) -> Tensor:
        return apart(self.encoder(frames), self.actuation.fingers)

    def advance(self, state: State, action: Tensor) -> State:
        """The next state, but for its stochastic part."""
        change = action - state.action
        play = self.actuation.play(state.play, change)
        inputs = [torch.cat([state.stochastic, action], -1), torch.tanh(REVERSAL_GAIN * change), play]
        if self.contact:
            others = apart(self.contact(together(inputs[0])), len(action))
            if self.training:
                others = others * (torch.rand_like(others[..., :1]) >= self.settings.contact_dropout)
            inputs.append(others)
        deterministic = self.gru(silu(self.drive(torch.cat(inputs, -1))), state.deterministic)
        return State(deterministic, state.stochastic, action, play)

    def prior(self, deterministic: Tensor) -> Tensor:
        """Means and raw deviations side by side; see `mean` and `gaussian`."""
        belief: Tensor = self.prior_head(deterministic)
        return belief

    def posterior(self, deterministic: Tensor, embedding: Tensor) -> Tensor:
        belief: Tensor = self.posterior_head(silu(self.posterior_input(deterministic) + embedding))
        return belief

    def mean(self, belief: Tensor) -> Tensor:
        return belief[..., : self._sizes[1]]

    def gaussian(self, belief: Tensor) -> Gaussian:
        mean, raw = belief.chunk(2, -1)
        return Gaussian(mean, softplus(raw + DEVIATION_SHIFT) + self.settings.min_deviation)

    def guess(self, embedding: Tensor) -> Tensor:
        """The action that led to a frame, judged from it alone: where a first plan starts."""
        action: Tensor = self.guess_head(silu(embedding))
        return action

    def imagine(self, state: State, action: Tensor) -> State:
        """The likeliest state after `action`, unseen."""
        state = self.advance(state, action)
        return state._replace(stochastic=self.mean(self.prior(state.deterministic)))

    def observe(self, state: State, action: Tensor, frames: Tensor) -> State:
        """The likeliest state after `action`, given the frames that followed."""
        state = self.advance(state, action)
        return state._replace(stochastic=self.mean(self.posterior(state.deterministic, self.embed(frames))))
