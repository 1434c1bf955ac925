"""The paper's controller (section 1.2), for any world model: MPPI on the hand at the horizon."""

from typing import Literal

import torch
from torch import Tensor

from vpcore.control.belief import Belief
from vpcore.control.controller import Task
from vpcore.data.arrays import Array, Images
from vpcore.data.synergies import Synergies
from vpcore.models.rssm import Rssm
from vpcore.models.vision import Vision
from vpcore.models.world import FlatRssm, WorldModel
from vpcore.planning.costs import COSTS, IMAGE, LATENT, CostName
from vpcore.planning.mppi import MppiSettings, mppi, require_costs


class HorizonPlanning(MppiSettings):
    cost: CostName = IMAGE
    warm_start: Literal["zero", "repeat"] = "zero"
    """What follows the rest of the last plan: zeros, as in Algorithm 1, or its last action again."""


class PaperPlanning(HorizonPlanning):
    sampled: bool = False
    """Whether states are drawn from their distributions, as printed, or are the means."""


class HorizonController:
    def __init__(
        self, vision: Vision, world: WorldModel, synergies: Synergies, settings: HorizonPlanning, task: Task
    ) -> None:
        self._belief, self._world = Belief(vision, world, task), world
        self._synergies, self._settings, self._steps_left = synergies, settings, task.steps
        self._on_frames = settings.cost != LATENT and world.decodes()
        device = self._belief.device
        self._generator, self._reach = (
            torch.Generator(device).manual_seed(task.seed),
            torch.ones((), device=device),
        )
        self._plan = self._velocity = torch.zeros(1, 1, synergies.size, device=device)

    @torch.inference_mode()
    def __call__(self, images: Images) -> Array:
        world, settings = self._world, self._settings
        state, goal = self._belief.update(images, self._plan[:, 0])
        goal = goal if self._on_frames else world.latent(world.encode(goal))

        def cost(plans: Tensor) -> Tensor:
            states = state.expand(plans.shape[1], -1)
            for actions in plans[0].unbind(1):
                states = world.step(states, actions)
            return COSTS[settings.cost](
                world.decode(states) if self._on_frames else world.latent(states), goal
            )[None]

        horizon, last = min(settings.horizon, self._steps_left), self._plan[:, -1:]
        start = _shifted(self._plan, last if settings.warm_start == "repeat" else 0 * last, horizon)
        velocity, bounds = _shifted(self._velocity, 0 * last, horizon), (-self._reach, self._reach)
        plan = mppi(cost, start, bounds, settings, self._generator, velocity)
        require_costs(plan, settings)
        self._plan, self._velocity = plan.actions, plan.velocity
        self._steps_left -= 1
        return self._synergies.decode(self._plan[0, 0].cpu().numpy())


def paper_controller(
    vision: Vision, network: Rssm, synergies: Synergies, settings: PaperPlanning, task: Task
) -> HorizonController:
    generator = torch.Generator(network.typical_error.device).manual_seed(task.seed + 1)

    def noise(like: Tensor) -> Tensor:
        return torch.randn(like.shape, generator=generator, device=like.device)

    world = FlatRssm(network, noise if settings.sampled else None)
    return HorizonController(vision, world, synergies, settings, task)


def _shifted(steps: Tensor, filling: Tensor, horizon: int) -> Tensor:
    """(1, horizon, actions): all but the first of `steps`, and then `filling` as often as needed."""
    return torch.cat([steps[:, 1:], filling.expand(-1, horizon, -1)], 1)[:, :horizon]
