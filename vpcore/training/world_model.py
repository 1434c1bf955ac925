"""The world model's losses."""

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor

from vpcore.models.rssm import Rssm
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


class WorldModelLearner(Learner):
    """Errors are Euclidean and not squared, so that small moves count beside collisions."""

    network: Rssm

    def __init__(self, network: Rssm, settings: WorldModelTraining) -> None:
        super().__init__(settings)
        self.network, self.window, self._settings = network, settings.window, settings

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        network, count = self.network, len(batch.frames)
        # Time-major and flat: rows t x count onwards are step t.
        frames, actions, valid = (part.transpose(0, 1).flatten(0, 1) for part in batch)
        actions, embeddings = network.actuation.by_finger(actions), network.embed(frames)
        priors, posteriors, samples = self._filter(actions.split(count, 1), embeddings.split(count, 1))

        later = slice(count, None)  # a window's first frame cannot be predicted
        prior, posterior = network.gaussian(priors[:, later]), network.gaussian(posteriors[:, later])
        seen, predicted = network.decoder(torch.cat([samples, prior.mean], 1)).split(len(frames))
        losses = {
            "reconstruction": masked_mean((seen - frames).norm(dim=-1), valid),
            "prediction": masked_mean((predicted - frames[later]).norm(dim=-1), valid[later]),
            "guess": masked_mean(
                (network.guess(embeddings) - actions)[:, later].norm(dim=-1).mean(0), valid[later]
            ),
        }
        kl = masked_mean(posterior.kl(prior).mean(0), valid[later])
        return losses | {"kl": kl, "loss": sum(losses.values(), self._settings.kl_weight * kl)}

    def _filter(self, actions: tuple[Tensor, ...], embeddings: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        """The priors, posteriors and posterior samples of all steps."""
        network, count = self.network, actions[0].shape[1]
        state, steps = network.initial(count), []
        for step, (action, embedding) in enumerate(zip(actions, embeddings, strict=True)):
            state = network.advance(state, action)
            prior, posterior = (
                network.prior(state.deterministic),
                network.posterior(state.deterministic, embedding),
            )
            sample, deviation = network.gaussian(posterior)
            if self.training:
                sample = torch.addcmul(sample, deviation, torch.randn_like(sample))
            steps.append((prior, posterior, sample))
            if self.training and step:
                unseen = torch.rand(count, 1, device=self.device) < self._settings.unseen_share
                sample = torch.where(unseen, network.mean(prior), sample)
            state = state._replace(stochastic=sample)
        return tuple(torch.cat(part, 1) for part in zip(*steps, strict=True))

    def on_validation_epoch_end(self) -> None:
        self.network.typical_error.copy_(self.trainer.callback_metrics["val_prediction"])

    def imagine(self, frame: Tensor, actions: Tensor) -> Tensor:
        network, state, states = self.network, self.network.initial(1), []
        state = network.observe(state, state.action, frame[None])
        for action in network.actuation.by_finger(actions).split(1, 1):
            state = network.imagine(state, action)
            states.append(state.stochastic)
        frames: Tensor = network.decoder(torch.cat(states, 1))
        return frames
