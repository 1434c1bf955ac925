"""The distribution of actions that the regression and Dreamer's actor share (Eq. 4 and 5 of the paper)."""

import math

import torch
from torch import Tensor
from torch.nn.functional import softplus

from vpcore.models.rssm import Gaussian

MEAN_BOUND = 5.0
INITIAL_DEVIATION = 5.0
MIN_DEVIATION = 1e-4


def before_squashing(head: Tensor) -> Gaussian:
    """From a layer's output (..., 2 x actions) to the normal distribution whose samples go through tanh."""
    mean, deviation = head.chunk(2, -1)
    return Gaussian(
        MEAN_BOUND * torch.tanh(mean / MEAN_BOUND),
        softplus(deviation + math.log(math.expm1(INITIAL_DEVIATION))) + MIN_DEVIATION,
    )
