"""Has the hand changed since a model was trained, and is a new model really better?"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import stats

from vpcore.data.arrays import Array
from vpcore.data.episode import Episodes
from vpcore.data.synergies import Synergies
from vpcore.evaluation.scores import interval
from vpcore.models.device import cpu_threads
from vpcore.models.vision import Vision
from vpcore.progress import track
from vpcore.training.learner import Learner
from vpcore.training.windows import Track, Windows

CONFIDENCE = 0.99
"""One-sided, for noticing drift."""
LUCK = 0.001
"""The chance that is accepted of preferring a model that is only as good."""
FEWEST_GOALS = 10
"""With fewer, even winning every goal would be likelier than that."""


@torch.inference_mode()
@cpu_threads(1)
def prediction_errors(vision: Vision, learner: Learner, synergies: Synergies, episodes: Episodes) -> Array:
    """(episodes,): the mean error over all of each episode's windows, in the model's own unit."""
    errors = []
    for index in track(range(len(episodes)), "Measuring prediction error"):
        episode = episodes[index]
        actions = torch.from_numpy(synergies.encode(episode.targets))
        windows = Windows([Track(vision.frames(vision.grid(episode.images)), actions)], learner.window)
        losses = learner.eval().losses(windows.take(torch.arange(len(windows))))
        errors.append(float(losses[learner.error]))
    return np.array(errors)


@dataclass(frozen=True)
class Drift:
    ratio: float
    """Of the prediction error on new episodes to that on episodes held out of the training."""
    at_least: float
    """The ratio's lower confidence bound."""


def measure_drift(held_out: Array, new: Array) -> Drift:
    """Compares geometric means. The variance is pooled, since a small training holds out one episode."""
    before, now = (np.log(np.maximum(errors, 1e-12)) for errors in (held_out, new))
    freedom = len(before) + len(now) - 2
    variance = (len(before) * before.var() + len(now) * now.var()) / freedom
    margin = stats.t.ppf(CONFIDENCE, freedom) * np.sqrt(variance * (1 / len(before) + 1 / len(now)))
    gap = now.mean() - before.mean()
    return Drift(float(np.exp(gap)), float(np.exp(gap - margin)))


@dataclass(frozen=True)
class Duel:
    """Two models' final errors on the same goals."""

    old: float
    new: float
    low: float
    high: float
    """The ends of the 95% interval of the mean of new minus old."""
    chance: float
    """How often models that are equally good would show a gain this large."""

    @property
    def new_is_better(self) -> bool:
        return self.chance <= LUCK and self.high < 0


def compare(old: Array, new: Array) -> Duel:
    """(goals,) each. Swapping pairs at random assumes nothing of the errors, which have long tails."""
    test = stats.permutation_test(
        (new - old,),
        np.mean,
        permutation_type="samples",
        alternative="less",
        random_state=np.random.default_rng(0),
    )
    _, low, high = interval(new[None], old[None])
    return Duel(float(old.mean()), float(new.mean()), float(low), float(high), float(test.pvalue))
