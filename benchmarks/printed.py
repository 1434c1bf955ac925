"""Why the paper's method fails as printed: each repair on its own, and what the models show inside.

python -m benchmarks.printed WORKSPACE

WORKSPACE holds a finished run of examples/paper-small.yaml. Every version of its two models is tried.
"""

import argparse
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.measure import row
from vpcore.data.arrays import frame
from vpcore.evaluation.scores import Scores
from vpcore.evaluation.trials import Course, try_goals
from vpcore.hands.opening import open_hand
from vpcore.methods import method_of
from vpcore.planning import mppi
from vpcore.planning.costs import distance
from vpflows.collector import record_count
from vpflows.requests.evaluate import STEPS
from vpflows.requests.goals import GoalsRequest
from vpstorage.workspace import Workspace

GOALS = 20
TRAININGS = {"As printed": "sim-rssm-as-printed", "First action hidden": "sim-rssm-paper"}
PRINTED = {"cost": "latent", "sampled": True, "relative": False, "temperature": 10}
RELATIVE = PRINTED | {"relative": True, "temperature": 0.3}
PLANNERS = {
    "As printed": PRINTED,
    "+ relative temperature": RELATIVE,
    "+ mean states": RELATIVE | {"sampled": False},
    "+ image cost": RELATIVE | {"sampled": False, "cost": "image"},
    "- relative temperature": PRINTED | {"sampled": False, "cost": "image"},
}


@torch.inference_mode()
def goal_loss(model, goals) -> float:
    """How far a goal's latent state decodes from the goal, over how far the goals' mean picture is."""
    vision, learner = method_of(model, {}).restore(model)
    frames = torch.cat([vision.frames(vision.look(frame(goal.images, -1))) for goal in goals]).float()
    world = learner.world()
    return float(
        distance(world.decode(world.encode(frames)), frames).mean() / distance(frames, frames.mean(0)).mean()
    )


def attempt(hand, model, goals, plan: dict, seed: int) -> tuple[Scores, float]:
    """Also the share of MPPI's samples that its weights leave effective; 1 means equal weights."""
    shares, weigh = [], mppi.weights

    def noting(costs, settings):
        weights = weigh(costs, settings)
        shares.append(float(1 / weights.square().sum() / weights.numel()))
        return weights

    method = method_of(model, {f"plan.{key}": value for key, value in plan.items()})
    with patch.object(mppi, "weights", noting):
        trials = try_goals(hand, method.policy(model, torch.device("cpu")), goals, Course(STEPS, seed))
        return Scores.join([trial.scores for trial in trials]), float(np.mean(shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    workspace = Workspace(parser.parse_args().workspace)
    print(row("Training", "KL, nats", "Goal lost", *PLANNERS), "|---" * (3 + len(PLANNERS)) + "|", sep="\n")
    with open_hand("sim") as hand:
        job = GoalsRequest(split="validation").job(workspace, hand)
        record_count(job, GOALS)
        goals = job.store.select(job.ids()[:GOALS])
        for training, name in TRAININGS.items():
            versions = [f"{name}/{number + 1}" for number in range(int(workspace.models.find(name).version))]
            models = [workspace.models.load(version)[1] for version in versions]
            runs = [workspace.tracker.client.get_run(workspace.models.find(each).run_id) for each in versions]
            cells = [f"{np.mean([run.data.metrics['val_kl'] for run in runs]):.1f}"]
            cells.append(f"{np.mean([goal_loss(model, goals) for model in models]):.0%}")
            for plan in PLANNERS.values():
                scores, shares = zip(
                    *(attempt(hand, model, goals, plan, seed) for seed, model in enumerate(models)),
                    strict=True,
                )
                cells.append(f"{Scores.join(scores, seeds=True).error:.1f} mm ({np.mean(shares):.1%})")
            print(row(training, *cells), flush=True)


if __name__ == "__main__":
    main()
