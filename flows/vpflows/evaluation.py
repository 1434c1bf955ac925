"""The flow that scores a model on goals."""

from dataclasses import dataclass
from pathlib import Path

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
from vpflows.links import tracked
from vpflows.requests.evaluate import Contender, EvaluateRequest
from vpflows.requests.goals import GOALS, GoalsRequest
from vpflows.steps import step
from vpflows.unattended.shift import Outcome, Result, Shift, conduct
from vpstorage.goals import check_goals_fit, open_goals
from vpstorage.run import Run
from vpstorage.store import Selection, episode_id
from vpstorage.workspace import Workspace

SHOWN_GOALS = 4
"""Timelapses show the first goals, whatever their result."""
SCORES = "scores.json"


@dataclass(frozen=True)
class Bench:
    """The conditions that every contender meets."""

    workspace: Workspace
    hand: str | Path
    goals: Selection
    steps: int
    device: str


@dataclass(frozen=True)
class Evaluation:
    run_id: str
    scores: Scores


@flow(name="evaluate")
def evaluate(request: EvaluateRequest, workspace: str | None = None) -> Outcome:
    """Score a model on unseen goals."""
    return conduct(_evaluate, request, workspace)


def _evaluate(request: EvaluateRequest, shift: Shift) -> Result:
    home = shift.workspace
    hand, contender = request.open(home)
    if request.goal_set:
        goals = open_goals(home, request.goal_set)
    else:
        goals = record_goals(
            GoalsRequest(goals=request.goals or GOALS, split=request.split or "test"), hand, home
        )
    bench = Bench(home, hand.address, goals, request.steps, request.device)
    evaluation = score(bench, contender, request.seed, occasion=shift.id)
    shift.entry.message = f"{contender.source} missed by {evaluation.scores.brief()}."
    return {
        "run_id": evaluation.run_id,
        "model": contender.source,
        "goals": len(goals),
        "timelapse": str(home.root / "results" / evaluation.run_id / TIMELAPSE),
        **evaluation.scores.summary(),
    }


@step
def score(
    bench: Bench, contender: Contender, seed: int, parent: str | None = None, occasion: str = ""
) -> Evaluation:
    """One run of attempts at the goals. For the same `parent` and `occasion`, none is made twice."""
    workspace, name = bench.workspace, f"evaluate {contender.label}, seed {seed}"
    key = fingerprint("evaluate", contender.label, contender.source, seed, bench.goals.store.name, occasion)
    run = workspace.tracker.finished(key, parent)
    if not run:
        with tracked(workspace, name, "evaluation", bench.goals.hand.name, key, parent) as run:
            _log_settings(run, bench, contender, seed)
            outcome = _attempt_goals(bench, contender, seed, run.job(), parent or run.id)
            _log_outcome(run, bench, contender.label, outcome)
    return Evaluation(run.id, Scores.from_lists(run.read_json(SCORES)["scores"]))


@dataclass(frozen=True)
class _Outcome:
    attempts: Selection
    scores: Scores
    timelapse: Timelapse


def _attempt_goals(bench: Bench, contender: Contender, seed: int, job: str, experiment: str) -> _Outcome:
    policy, goals, timelapse, parts = contender.policy(bench.device), bench.goals, Timelapse(), []
    ids = [episode_id(job, index) for index in range(len(goals))]
    with open_hand(bench.hand) as hand, progress(f"Evaluating {contender.label}", len(goals)) as advance:
        check_goals_fit(
            bench.workspace, goals.store, hand
        )  # its file may have been edited during the training
        store = bench.workspace.attempts(hand)
        earlier = store.select(store.ids(f"{job}-"))
        trials = try_goals(hand, policy, goals, bench.steps, seed, experiment, earlier)
        for id, trial in zip(ids, trials, strict=True):
            if id not in store:
                store.add(id, trial.episode)
            parts.append(trial.scores)
            if len(timelapse) < SHOWN_GOALS:
                measure = trial.scores.headline
                errors = trial.scores.curves[measure][0, 0]
                timelapse.add(frame(trial.goal.images, -1), trial.episode.images, errors, measure)
            advance(1)
    return _Outcome(store.select(ids), Scores.join(parts), timelapse)


def _log_settings(run: Run, bench: Bench, contender: Contender, seed: int) -> None:
    plan = {f"plan.{name}": value for name, value in contender.method.settings.plan.flat().items()}
    goals = {"goal_set": bench.goals.store.name, "goals": len(bench.goals), "steps": bench.steps}
    run.log_params({"method": contender.method.name, "model": contender.source, "seed": seed} | goals | plan)


def _log_outcome(run: Run, bench: Bench, label: str, outcome: _Outcome) -> None:
    folder = bench.workspace.folder("results", run.id)
    outcome.timelapse.save(folder)
    plot_comparison({label: outcome.scores}, folder / "errors.png")
    run.log_folder(folder)
    attempts = {"store": str(outcome.attempts.store.path), "episodes": outcome.attempts.ids}
    run.log_json(SCORES, {"goals": bench.goals.ids, **attempts, "scores": outcome.scores.to_lists()})
    run.log_metrics(outcome.scores.by_step())
