"""The recurrent state-space model (section 1.1 of the paper), with a state for each finger or one for all.

States and actions are (fingers, batch, size); frames are (batch, *frame).
"""

from typing import NamedTuple

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import softplus

from vpcore.data.spec import HandSpec
from vpcore.data.synergies import Synergies
from vpcore.models.actuation import Actuation
from vpcore.models.decoders import CodeDecoder, ConvDecoder
from vpcore.models.fingerwise import FingerGru, FingerLinear, apart, together
from vpcore.models.layers import ACTIVATIONS, Activation, make_encoder, mlp
from vpcore.models.vision import Pixels, Vision
from vpcore.settings import Settings

REVERSAL_GAIN = 5.0


class RssmSettings(Settings):
    fingerwise: bool = True
    """False treats the whole hand as one finger."""
    deterministic: PositiveInt | None = None
    """Units of a finger's GRU; by default 8 for each of its actions."""
    stochastic: PositiveInt | None = None
    """Size of a finger's stochastic state; by default 2 for each of its actions."""
    hidden: PositiveInt | None = None
    """Width of a finger's layers; by default 64, or more for a lone finger or one with many actions."""
    embedding: PositiveInt = 128
    """Width of the layers that see all fingers: the encoder's, and the code decoder's overlaps."""
    activation: Activation = "silu"
    contact: NonNegativeInt = 16
    """How many values each finger learns of the others at each step."""
    contact_dropout: float = Field(0.3, ge=0, lt=1)
    """How often training hides those values, so that a finger relies on them only in contact."""
    gaps: tuple[PositiveFloat, ...] = (0.015, 0.06)
    """Half-widths of backlash, as shares of a motor's reach. With none, changes of action are not shown."""
    min_deviation: PositiveFloat = 0.02
    deviation_shift: float = -3.0
    """Starts the deviations small, so that early samples do not drown what the posterior has seen."""
    filters: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (64, 32, 16, 8)
    """Of the decoder of pixels. The paper prints 14 for the third, which we read as 16."""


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


class Rssm(nn.Module):
    decoder: CodeDecoder | ConvDecoder
    typical_error: Tensor
    """The mean distance of a one-step prediction from the frame that followed, on held-out episodes."""

    def __init__(self, vision: Vision, hand: HandSpec, synergies: Synergies, settings: RssmSettings) -> None:
        super().__init__()
        self.settings = settings
        self.actuation = Actuation(hand, synergies, settings.gaps, settings.fingerwise)
        fingers, actions = self.actuation.fingers, self.actuation.width
        hidden = settings.hidden or max(64, 128 // fingers, 16 * actions)
        deterministic = settings.deterministic or 8 * max(actions, 3)
        stochastic = settings.stochastic or 2 * max(actions, 3)
        self._sizes = (deterministic, stochastic, actions, self.actuation.plays)
        contact = settings.contact if fingers > 1 else 0
        backlash = actions + self.actuation.plays if settings.gaps else 0

        self.activation = ACTIVATIONS[settings.activation]()
        self.encoder = nn.Sequential(
            make_encoder(vision, settings.embedding),
            self.activation,
            nn.Linear(settings.embedding, fingers * hidden),
        )
        self.contact = mlp(fingers * (stochastic + actions), hidden, fingers * contact) if contact else None
        self.drive = FingerLinear(fingers, stochastic + actions + backlash + contact, hidden)
        self.gru = FingerGru(fingers, hidden, deterministic)
        self.prior_head = nn.Sequential(
            FingerLinear(fingers, deterministic, hidden),
            self.activation,
            FingerLinear(fingers, hidden, 2 * stochastic),
        )
        self.posterior_input = FingerLinear(fingers, deterministic, hidden)
        self.posterior_head = FingerLinear(fingers, hidden, 2 * stochastic)
        if isinstance(vision, Pixels):
            self.decoder = ConvDecoder(vision, fingers * (deterministic + stochastic), settings.filters)
        else:
            self.decoder = CodeDecoder(fingers, stochastic, hidden, settings.embedding, vision.shape[0])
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
        inputs, play = [torch.cat([state.stochastic, action], -1)], state.play
        if self.settings.gaps:
            change = action - state.action
            play = self.actuation.play(play, change)
            inputs += [torch.tanh(REVERSAL_GAIN * change), play]
        if self.contact:
            others = apart(self.contact(together(inputs[0])), len(action))
            if self.training:
                others = others * (torch.rand_like(others[..., :1]) >= self.settings.contact_dropout)
            inputs.append(others)
        deterministic = self.gru(self.activation(self.drive(torch.cat(inputs, -1))), state.deterministic)
        return State(deterministic, state.stochastic, action, play)

    def prior(self, deterministic: Tensor) -> Tensor:
        """Means and raw deviations side by side; see `mean` and `gaussian`."""
        belief: Tensor = self.prior_head(deterministic)
        return belief

    def posterior(self, deterministic: Tensor, embedding: Tensor) -> Tensor:
        belief: Tensor = self.posterior_head(self.activation(self.posterior_input(deterministic) + embedding))
        return belief

    def mean(self, belief: Tensor) -> Tensor:
        return belief[..., : self._sizes[1]]

    def gaussian(self, belief: Tensor) -> Gaussian:
        mean, raw = belief.chunk(2, -1)
        return Gaussian(mean, softplus(raw + self.settings.deviation_shift) + self.settings.min_deviation)

    def decode(self, deterministic: Tensor, stochastic: Tensor) -> Tensor:
        """A code is decoded from the stochastic part alone, which makes that part the posture."""
        whole = isinstance(self.decoder, ConvDecoder)
        frames: Tensor = self.decoder(torch.cat([deterministic, stochastic], -1) if whole else stochastic)
        return frames

    def guess(self, embedding: Tensor) -> Tensor:
        """The action that led to a frame, judged from it alone: where a first plan starts."""
        action: Tensor = self.guess_head(self.activation(embedding))
        return action

    def imagine(self, state: State, action: Tensor, noise: Tensor | None = None) -> State:
        """The likeliest state after `action`, unseen; or with standard normal `noise`, a sample of it."""
        state = self.advance(state, action)
        return state._replace(stochastic=self._drawn(self.prior(state.deterministic), noise))

    def observe(self, state: State, action: Tensor, frames: Tensor, noise: Tensor | None = None) -> State:
        """The same, given the frames that followed."""
        state = self.advance(state, action)
        belief = self.posterior(state.deterministic, self.embed(frames))
        return state._replace(stochastic=self._drawn(belief, noise))

    def _drawn(self, belief: Tensor, noise: Tensor | None) -> Tensor:
        return self.mean(belief) if noise is None else torch.addcmul(*self.gaussian(belief), noise)
