"""The world model's losses: ours, and the paper's."""

from typing import NamedTuple

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor

from vpcore.models.rssm import Gaussian, Rssm, State
from vpcore.models.world import FlatRssm, WorldModel
from vpcore.training.learner import Learner, TrainSettings, masked_mean
from vpcore.training.windows import Batch


class WorldModelTraining(TrainSettings):
    learning_rate: float = Field(8e-3, gt=0)
    weight_decay: NonNegativeFloat = 0.1
    window: int = Field(7, ge=2)
    """Frames in each sample."""
    kl_weight: NonNegativeFloat = 0.05
    unseen_share: float = Field(0.3, ge=0, le=1)
    """On this share of steps the prior is carried on, which trains prediction over several steps."""
    motion_weight: NonNegativeFloat = 0
    """Of the error in the code's predicted change, which in small moves the decoder's own would drown."""
    hide_first_action: bool = False
    """Forces the posterior to read the picture, which actions alone would explain well enough."""


class Filtered(NamedTuple):
    """A batch run through the model. It is time-major and flat: rows t x batch onwards are step t."""

    frames: Tensor
    valid: Tensor
    embeddings: Tensor
    states: State
    """Drawn from the posterior."""
    prior: Gaussian
    posterior: Gaussian


class WorldModelLearner(Learner):
    network: Rssm

    def __init__(self, network: Rssm, settings: WorldModelTraining) -> None:
        super().__init__(settings)
        self.network, self.window, self._settings = network, settings.window, settings

    def filter(self, batch: Batch) -> Filtered:
        network, count = self.network, len(batch.frames)
        frames, actions, valid = (part.transpose(0, 1).flatten(0, 1) for part in batch)
        actions, embeddings = network.actuation.by_finger(actions), network.embed(frames)
        state, steps = network.initial(count), []
        for step, (action, embedding) in enumerate(
            zip(actions.split(count, 1), embeddings.split(count, 1), strict=True)
        ):
            state = network.advance(
                state, 0 * action if self._settings.hide_first_action and not step else action
            )
            prior, posterior = (
                network.prior(state.deterministic),
                network.posterior(state.deterministic, embedding),
            )
            sample, deviation = network.gaussian(posterior)
            if self.training:
                sample = torch.addcmul(sample, deviation, torch.randn_like(sample))
            steps.append((state.deterministic, sample, state.play, prior, posterior))
            if self.training and step and self._settings.unseen_share:
                unseen = torch.rand(count, 1, device=self.device) < self._settings.unseen_share
                sample = torch.where(unseen, network.mean(prior), sample)
            state = state._replace(stochastic=sample)
        deterministic, samples, plays, *beliefs = (torch.cat(part, 1) for part in zip(*steps, strict=True))
        prior_belief, posterior_belief = (network.gaussian(belief) for belief in beliefs)
        states = State(deterministic, samples, actions, plays)
        return Filtered(frames, valid, embeddings, states, prior_belief, posterior_belief)

    def world(self) -> WorldModel:
        return FlatRssm(self.network)


class DistanceLearner(WorldModelLearner):
    """Errors are Euclidean and not squared, so that small moves count beside collisions."""

    error = "prediction"

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        run, later = self.filter(batch), slice(len(batch.frames), None)  # a first frame cannot be predicted
        decoded = self.network.decoder(torch.cat([run.states.stochastic, run.prior.mean[:, later]], 1))
        seen, predicted = decoded.split(len(run.frames))
        guessed = (self.network.guess(run.embeddings) - run.states.action)[:, later]
        losses = {
            "reconstruction": masked_mean((seen - run.frames).norm(dim=-1), run.valid),
            "prediction": masked_mean((predicted - run.frames[later]).norm(dim=-1), run.valid[later]),
            "guess": masked_mean(guessed.norm(dim=-1).mean(0), run.valid[later]),
        }
        if self._settings.motion_weight:
            misdrawn = (seen - run.frames)[: len(predicted)]
            losses["motion"] = self._settings.motion_weight * masked_mean(
                (predicted - misdrawn - run.frames[later]).norm(dim=-1), run.valid[later]
            )
        kl = masked_mean(run.posterior.kl(run.prior).mean(0)[later], run.valid[later])
        return losses | {"kl": kl, "loss": sum(losses.values(), self._settings.kl_weight * kl)}

    def on_validation_epoch_end(self) -> None:
        self.network.typical_error.copy_(self.trainer.callback_metrics["val_prediction"])


class LikelihoodLearner(WorldModelLearner):
    """Eq. 1 to 3: the negative log-likelihood at a deviation of 1, less its constant, and the KL."""

    error = "world"

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return self.likelihood(self.filter(batch))

    def likelihood(self, run: Filtered) -> dict[str, Tensor]:
        misses = self.network.decode(*run.states[:2]) - run.frames
        reconstruction = masked_mean(0.5 * misses.square().sum(tuple(range(1, misses.ndim))), run.valid)
        kl = masked_mean(run.posterior.kl(run.prior).sum(0), run.valid)
        loss = reconstruction + self._settings.kl_weight * kl
        return {"reconstruction": reconstruction, "kl": kl, "world": loss, "loss": loss}
