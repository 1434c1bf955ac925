"""The paper's controller (section 1.2): MPPI with momentum, on where the hand will be at the horizon."""

import functools
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import pad

from vpcore.control.controller import Task
from vpcore.data.arrays import Array, Images
from vpcore.data.synergies import Synergies
from vpcore.models.rssm import Rssm, State
from vpcore.models.vision import Vision
from vpcore.planning.cuda_graph import Replayed
from vpcore.planning.mppi import MppiSettings, mppi


class PaperPlanning(MppiSettings):
    cost: Literal["image", "latent"] = "image"
    """The distance from the goal of the decoded picture, or as printed, of the latent state."""
    sampled: bool = True
    """Whether imagined states are drawn from the prior, as printed, or are its mean."""
    accelerate: Literal["none", "graph", "compile"] = "graph"
    """On a GPU: replay plans as CUDA graphs, or also fuse their kernels, which is slow to start."""


class PaperPlanner:
    """Algorithm 1 in a model. It serves many episodes, so that a GPU records each horizon only once."""

    def __init__(self, network: Rssm, settings: PaperPlanning) -> None:
        self._network, self._settings = network, settings
        self.generator = torch.Generator(network.drive.bias.device)
        self._on_gpu = self.generator.device.type == "cuda"
        fused = self._on_gpu and settings.accelerate == "compile"
        self._imagine = torch.compile(network.imagine, dynamic=False) if fused else network.imagine
        self._distance = torch.compile(self._miss, dynamic=False) if fused else self._miss
        self.plan = self._plan if settings.accelerate == "none" else Replayed(self._plan, self.generator)

    def _plan(self, start: Tensor, velocity: Tensor, goal: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        """The improved actions and their velocity, each (fingers, horizon, actions)."""
        settings, reach = self._settings, self._network.actuation.used
        here = State(*(part.contiguous() for part in State(*state).repeat(settings.samples)))

        def cost(plans: Tensor) -> Tensor:
            there, shape = here, (plans.shape[2], *here.stochastic.shape)
            noises = torch.randn(shape, generator=self.generator, device=plans.device)
            for action, noise in zip(plans.permute(2, 0, 1, 3).contiguous(), noises, strict=True):
                there = self._imagine(there, action, noise if settings.sampled else None)
            return self._distance(there, goal).expand(len(plans), -1)

        return mppi(cost, start, (-reach, reach), settings, self.generator, velocity)[:2]

    def _miss(self, state: State, goal: Tensor) -> Tensor:
        if self._settings.cost == "latent":
            return (latent(state) - goal).square().sum((0, 2)).sqrt()
        with torch.autocast("cuda", torch.bfloat16, enabled=self._on_gpu, cache_enabled=False):
            frames = self._network.decode(state.deterministic, state.stochastic)
        return (frames - goal).square().sum(tuple(range(1, frames.ndim))).sqrt()


def latent(state: State) -> Tensor:
    return torch.cat([state.deterministic, state.stochastic], -1)


_planner = functools.lru_cache(maxsize=1)(PaperPlanner)


class PaperController:
    """The goal's state is the posterior mean of its picture, seen as the first frame of an episode."""

    @torch.inference_mode()
    def __init__(
        self, vision: Vision, network: Rssm, synergies: Synergies, settings: PaperPlanning, task: Task
    ) -> None:
        self._vision, self._network, self._synergies = vision, network, synergies
        self._planner = _planner(network, settings)
        self._planner.generator.manual_seed(task.seed)
        self._horizon, self._steps_left = settings.horizon, task.steps
        self._state = network.initial(1)
        self._action = self._state.action
        self._plan = self._velocity = self._action[:, :0]
        self._goal = vision.goal(task.goal).frame().to(self._action)
        if settings.cost == "latent":
            self._goal = latent(network.observe(self._state, self._action, self._goal))

    @torch.inference_mode()
    def __call__(self, images: Images) -> Array:
        frame = self._vision.frames(self._vision.look(images)).to(self._action)
        self._state = self._network.observe(self._state, self._action, frame)
        horizon = min(self._horizon, self._steps_left)
        warm = (pad(old, (0, 0, 0, horizon - old.shape[1])) for old in (self._plan, self._velocity))
        plan, velocity = self._planner.plan(*warm, self._goal, *self._state)
        self._action, self._plan, self._velocity = plan[:, :1], plan[:, 1:], velocity[:, 1:]
        self._steps_left -= 1
        return self._synergies.decode(self._network.actuation.flat(self._action)[0].cpu().numpy())
