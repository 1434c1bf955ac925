"""Dreamer's losses: the paper's world model, and an actor and a value that learn in its imagination."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from vpcore.models.dreamer import Dreamer
from vpcore.models.world import FlatRssm
from vpcore.planning.costs import distance
from vpcore.training.windows import Batch
from vpcore.training.world_model import Filtered, LikelihoodLearner, WorldModelTraining


class DreamerTraining(WorldModelTraining):
    """The paper names no change to Dreamer's horizon, discount, lambda or learning rate."""

    horizon: PositiveInt = 15
    """Steps that are imagined from each start."""
    starts: PositiveInt = 128
    """How many of a batch's states to imagine from. Decoding from all 1050 would take tens of gigabytes."""
    discount: float = Field(0.99, ge=0, le=1)
    trace: float = Field(0.95, ge=0, le=1)
    """The lambda of the returns."""
    actor_rate: PositiveFloat = 8e-5
    """The learning rate of the actor and of the value."""
    restraint: NonNegativeFloat = 0.05
    """Penalises means far out on the tanh, where the actor gets no gradient and stays. Not in the paper."""
    reward: Literal["image", "latent"] = "image"
    """Minus the distance from the goal of the decoded picture, or as printed, of the latent state."""


class DreamerLearner(LikelihoodLearner):
    network: Dreamer
    _settings: DreamerTraining

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        run = self.filter(batch)
        losses, behaviour = self.likelihood(run), self._behaviour(run)
        return losses | behaviour | {"loss": losses["loss"] + behaviour["actor"] + behaviour["value"]}

    def parameter_groups(self) -> list[dict[str, Any]]:
        heads = [list(head.parameters()) for head in (self.network.actor, self.network.critic)]
        theirs = {weight for head in heads for weight in head}
        world = [weight for weight in self.parameters() if weight not in theirs]
        return [{"params": world}, *({"params": head, "lr": self._settings.actor_rate} for head in heads)]

    def _behaviour(self, run: Filtered) -> dict[str, Tensor]:
        """Each start gets another of the batch's frames as its goal."""
        network, settings, world = self.network, self._settings, FlatRssm(self.network, torch.randn_like)
        rows = run.valid.nonzero()[:, 0]
        starts, goals = (rows[torch.randperm(len(rows), device=self.device)[: settings.starts]] for _ in "sg")
        with _only_learning(network.actor, network):
            states, goal = (
                world.pack(run.states).detach()[starts],
                world.latent(world.encode(run.frames[goals])),
            )
            path, means = [states], []
            for _ in range(settings.horizon):
                mean, deviation = network.policy(world.latent(path[-1]).detach(), goal)
                means.append(mean)
                path.append(world.step(path[-1], torch.tanh(mean + deviation * torch.randn_like(mean))))
            latents = world.latent(torch.stack(path))
            if settings.reward == "image":
                misses = [distance(world.decode(states), run.frames[goals]) for states in path[1:]]
            else:
                misses = [distance(latent, goal) for latent in latents[1:]]
            rewards = -torch.stack(misses)
            returns = lambda_returns(
                rewards, network.value(latents[1:], goal), settings.discount, settings.trace
            )
        weights = settings.discount ** torch.arange(settings.horizon, device=self.device)[:, None]
        surprise = network.value(latents[:-1].detach(), goal) - returns.detach()
        # Scaled by the returns, so that one setting suits every size of picture.
        gain, strain = (weights * returns).mean(), torch.stack(means).square().mean()
        return {
            "actor": -gain + settings.restraint * gain.detach().abs() * strain,
            "value": (weights * 0.5 * surprise.square()).mean(),
            "imagined_miss": misses[-1].detach().mean(),
        }


def lambda_returns(rewards: Tensor, values: Tensor, discount: float, trace: float) -> Tensor:
    """The return from before each step (steps, n), given each step's reward and the value of where it led."""
    returns = [values[-1]]
    for reward, value in zip(rewards.flip(0), values.flip(0), strict=True):
        returns.append(reward + discount * torch.lerp(value, returns[-1], trace))
    return torch.stack(returns[:0:-1])


@contextmanager
def _only_learning(part: nn.Module, whole: nn.Module) -> Iterator[None]:
    """Gradients pass through the rest of `whole`, but do not reach its weights."""
    free = set(part.parameters())
    held = [weight for weight in whole.parameters() if weight.requires_grad and weight not in free]
    for weight in held:
        weight.requires_grad_(False)
    try:
        yield
    finally:
        for weight in held:
            weight.requires_grad_(True)
