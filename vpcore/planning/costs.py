"""How far predictions are from a goal."""

from collections.abc import Callable
from typing import Annotated

from pydantic import AfterValidator
from torch import Tensor

from vpcore.errors import unknown

GoalCost = Callable[[Tensor, Tensor], Tensor]
"""From predictions (n, ...) and the goal (1, ...) to costs (n,)."""

IMAGE, LATENT = "image", "latent"


def distance(predicted: Tensor, goal: Tensor) -> Tensor:
    lengths: Tensor = (predicted - goal).flatten(1).norm(dim=1)
    return lengths


COSTS: dict[str, GoalCost] = {IMAGE: distance, LATENT: distance}
"""By the name that `plan.cost` gives. All but `latent` compare frames, if the model can decode them."""


def _check(name: str) -> str:
    if name not in COSTS:
        raise ValueError(f"{unknown('cost', name, COSTS)} Your own needs its --plugin")
    return name


CostName = Annotated[str, AfterValidator(_check)]
