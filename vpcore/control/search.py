"""Finding actions in the RSSM of the image code, finger by finger. Plans are (fingers, horizon, actions)."""

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, field_validator
from torch import Tensor

from vpcore.models.decoders import CodeDecoder
from vpcore.models.fingerwise import together
from vpcore.models.rssm import Rssm, State
from vpcore.models.vision import ImageCode
from vpcore.planning.costs import COSTS, IMAGE, LATENT, CostName, distance
from vpcore.planning.gauss_newton import gauss_newton_step
from vpcore.planning.mppi import MppiSettings, mppi, require_costs

DETOUR_SAMPLES, PROMISING_DETOURS = 256, 25
HISTORIES = 64


class SearchSettings(MppiSettings):
    cost: CostName = IMAGE
    """The next three settings serve only `image`, and not a user's own."""
    refinements: NonNegativeInt = 1
    """Gauss-Newton steps on all fingers together, after MPPI."""
    steadiness: NonNegativeFloat = 0.2
    """A repeated move is aimed near the last: a unit of action away costs this share of the code's spread."""
    detail: NonNegativeFloat = 0.4
    """The cost divides each component of the code by its deviation to this power."""
    reach: float = Field(1.1, gt=0, le=1.5)
    """Actions may go this far, since backlash can put a goal just past the typical postures."""

    @field_validator("cost")
    @classmethod
    def _compares_frames(cls, cost: str) -> str:
        if cost == LATENT:
            raise ValueError("this method compares image codes; 'rssm-paper' can compare latent states")
        return cost


class Search:
    def __init__(self, network: Rssm, vision: ImageCode, settings: SearchSettings, seed: int) -> None:
        assert isinstance(network.decoder, CodeDecoder)
        self._network, self._decoder, self._settings = network, network.decoder, settings
        self._reach = settings.reach * network.actuation.used.repeat(1, settings.horizon, 1)
        self._generator = torch.Generator(self._reach.device).manual_seed(seed)
        self._detours: list[Tensor] = []
        self._weights = vision.emphasis(settings.detail).to(self._reach)
        self._steadiness = settings.steadiness * float(
            (vision.deviation.to(self._reach) * self._weights).norm()
        )

    def approach(self, state: State, start: Tensor, target: Tensor, centre: Tensor, repeated: bool) -> Tensor:
        """The plan, within reach of the action `centre`, whose predicted frames lie nearest to `target`."""
        decoder, settings, weights = self._decoder, self._settings, self._weights
        low, high = centre - self._reach, centre + self._reach

        def straying(plans: Tensor) -> Tensor:
            return (plans - start[:, None]).flatten(2) * (repeated * self._steadiness)

        def cost(plans: Tensor) -> Tensor:
            frames = torch.stack([decoder.one_finger_at_a_time(each) for each in self._imagine(state, plans)])
            if settings.cost != IMAGE:
                return COSTS[settings.cost](frames.flatten(0, 2), target).reshape(frames.shape[:3]).mean(0)
            distances: Tensor = ((frames - target) * weights).norm(dim=-1).mean(0)
            return distances.hypot(straying(plans).norm(dim=-1))

        def residuals(points: Tensor) -> Tensor:
            plans = points.reshape(-1, *start.shape).transpose(0, 1)
            misses = [(decoder(each) - target) * weights for each in self._imagine(state, plans)]
            return torch.cat([*misses, together(straying(plans))], 1)

        plan = mppi(cost, start, (low, high), settings, self._generator)
        require_costs(plan, settings)
        point = plan.actions.flatten()
        for _ in range(settings.refinements if settings.cost == IMAGE else 0):
            point = gauss_newton_step(residuals, point, (low.flatten(), high.flatten()))
        return point.reshape(start.shape)

    def detour(self, state: State, goal: Tensor) -> Tensor:
        """Fingers moved out of the way: the action after which the model expects to come nearest.

        A model that was wrong about one detour is wrong about its neighbours. So a later one is, among the
        most promising, the least like those before.
        """
        network = self._network
        aim = network.guess(network.embed(goal)).clamp(-1, 1).expand(-1, DETOUR_SAMPLES, -1)
        away, choice = torch.rand(2, *aim.shape, generator=self._generator, device=aim.device)
        detours = torch.where(choice[..., :1] < 0.5, 2 * away - 1, aim)
        plans = torch.stack([detours, aim], 2) * network.actuation.used[:, None]
        misses = (self._decoder(self._imagine(state, plans)[-1]) - goal).norm(dim=-1)
        promising = plans[:, misses.nan_to_num(torch.inf).argsort()[:PROMISING_DETOURS], 0]
        chosen = 0
        if self._detours:
            novelty = torch.cdist(together(promising), together(torch.cat(self._detours, 1))).amin(1)
            chosen = int(novelty.argmax())
        self._detours.append(promising[:, chosen, None])
        return self._detours[-1]

    @torch.inference_mode()
    def history_left(self, way: Tensor) -> float:
        """How far apart the same run-up along `way` ends after two histories, as a share of its length."""
        network = self._network
        draws = torch.rand(3, len(way), HISTORIES, way.shape[-1], generator=torch.Generator().manual_seed(0))
        aim, *histories = (1.6 * draws.to(way) - 0.8) * network.actuation.used
        plans = torch.cat([torch.stack([past, past, aim, aim - way, aim], 2) for past in histories], 1)
        behind, there = map(self._decoder, self._imagine(network.initial(1), plans)[-2:])
        return float((distance(*there.chunk(2)) / distance(there, behind)[:HISTORIES]).median())

    def _imagine(self, state: State, plans: Tensor) -> list[Tensor]:
        """The stochastic state at each step of plans (fingers, samples, horizon, actions)."""
        state, path = state.repeat(plans.shape[1]), []
        for action in plans.unbind(2):
            state = self._network.imagine(state, action)
            path.append(state.stochastic)
        return path
