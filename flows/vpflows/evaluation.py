"""The flow that scores a model on goals."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prefect import flow

from vpcore.data.arrays import frame
from vpcore.evaluation.pictures import TIMELAPSE, Timelapse
from vpcore.evaluation.plots import plot_comparison
from vpcore.evaluation.scores import Scores
from vpcore.evaluation.trials import try_goals
from vpcore.hands.opening import open_hand
from vpcore.progress import progress
from vpcore.settings import fingerprint
from vpflows.collection import record_goals
from vpflows.requests.evaluate import Contender, EvaluateRequest
from vpflows.requests.goals import GOALS, GoalsRequest
from vpflows.steps import step
from vpstorage.goals import open_goals
from vpstorage.run import Run
from vpstorage.store import Selection, episode_id, job_id
from vpstorage.workspace import Workspace

SHOWN_GOALS = 4
"""Timelapses show the first goals, whatever their result."""
SCORES = "scores.json"


@dataclass(frozen=True)
class Bench:
    """The conditions that every contender meets."""

    workspace: Workspace
    hand: Path
    goals: Selection
    steps: int
    device: str


@dataclass(frozen=True)
class Evaluation:
    run_id: str
    scores: Scores
    timelapse: Path


@flow(name="evaluate")
def evaluate(request: EvaluateRequest, workspace: str) -> dict[str, Any]:
    home = Workspace(workspace)
    hand, contender = request.open(home)
    if request.goal_set:
        goals = open_goals(home, request.goal_set)
    else:
        goals = record_goals(
            GoalsRequest(goals=request.goals or GOALS, split=request.split or "test"), hand, home
        )
    evaluation = score(Bench(home, hand.path, goals, request.steps, request.device), contender, request.seed)
    return {
        "run_id": evaluation.run_id,
        "model": contender.source,
        "goals": len(goals),
        "timelapse": str(evaluation.timelapse),
        **evaluation.scores.summary(),
    }


@step
def score(bench: Bench, contender: Contender, seed: int, parent: Run | None = None) -> Evaluation:
    """One run of attempts at the goals. One that `parent` finished is reused."""
    workspace, goals = bench.workspace, bench.goals
    key = fingerprint("evaluate", contender.label, contender.source, seed)
    run = workspace.tracker.finished(key, parent) if parent else None
    if not run:
        tags = {"vp.kind": "evaluation", "vp.hand": goals.hand.name}
        with workspace.tracker.run(
            f"evaluate {contender.label}, seed {seed}", tags, key if parent else None, parent
        ) as run:
            plan = {f"plan.{name}": value for name, value in contender.method.settings.plan.flat().items()}
            conditions = {
                "goal_set": goals.store.path.name,
                "goals": len(goals),
                "steps": bench.steps,
                "seed": seed,
            }
            run.log_params({"method": contender.method.name, "model": contender.source} | conditions | plan)
            _attempt_goals(bench, contender, seed, run, parent)
    scores = Scores.from_lists(run.read_json(SCORES)["scores"])
    return Evaluation(run.id, scores, workspace.folder("results", run.id) / TIMELAPSE)


def _attempt_goals(bench: Bench, contender: Contender, seed: int, run: Run, parent: Run | None) -> None:
    policy, job, timelapse, parts = contender.policy(bench.device), job_id(), Timelapse(), list[Scores]()
    with (
        open_hand(bench.hand) as hand,
        progress(f"Evaluating {contender.label}", len(bench.goals)) as advance,
    ):
        attempts = bench.workspace.attempts(hand)
        for index, trial in enumerate(
            try_goals(hand, policy, bench.goals, bench.steps, seed, (parent or run).id)
        ):
            attempts.add(episode_id(job, index), trial.episode)
            parts.append(trial.scores)
            if index < SHOWN_GOALS:
                measure = trial.scores.headline
                timelapse.add(
                    frame(trial.goal.images, -1),
                    trial.episode.images,
                    trial.scores.curves[measure][0, 0],
                    measure,
                )
            advance(1)
    scores, folder = Scores.join(parts), bench.workspace.folder("results", run.id)
    timelapse.save(folder)
    plot_comparison({contender.label: scores}, folder / "errors.png")
    run.log_folder(folder)
    episodes = [episode_id(job, index) for index in range(len(parts))]
    run.log_json(
        SCORES,
        {
            "goals": bench.goals.ids,
            "store": str(attempts.path),
            "episodes": episodes,
            "scores": scores.to_lists(),
        },
    )
    run.log_metrics(scores.by_step())
