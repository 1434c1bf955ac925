"""Trying a policy on goals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vpcore.control.controller import Policy, Privilege, Task
from vpcore.control.loop import Rollout, run_episode
from vpcore.data.arrays import frame
from vpcore.data.episode import Episode, Episodes
from vpcore.data.seeds import derive_seed
from vpcore.evaluation.scores import Scores
from vpcore.hands.opening import Hand


@dataclass(frozen=True)
class Trial:
    goal: Episode
    episode: Episode
    scores: Scores


def try_goals(
    hand: Hand,
    policy: Policy,
    goals: Episodes,
    steps: int,
    seed: int,
    experiment: str | None = None,
    earlier: Episodes | None = None,
) -> Iterator[Trial]:
    """One attempt at each goal, from rest. With one seed, every policy meets the same noise.

    `earlier` has the attempts at the first goals, if a run before this one got that far.
    """
    for index, id in enumerate(goals.ids):
        goal, trial_seed = goals[index], derive_seed("evaluation", seed, index)
        if earlier and index < len(earlier):
            untimed = Rollout(earlier[index], np.array([np.nan]))
            yield Trial(goal, untimed.episode, Scores.of(untimed, goal, steps))
            continue
        privilege = (
            Privilege(hand.env.unwrapped, goal.readings["fingertips"][-1]) if policy.privileged else None
        )
        controller = policy.controller(Task(frame(goal.images, -1), steps, trial_seed, privilege))
        origin = hand.origin(
            "evaluation", controller=policy.method, experiment=experiment, seed=trial_seed, goal=id
        )
        rollout = run_episode(hand, controller, steps, origin)
        yield Trial(goal, rollout.episode, Scores.of(rollout, goal, steps))
