"""The main flow: collect, train, evaluate and compare."""

import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from prefect import flow

from vpcore.evaluation.pictures import TIMELAPSE
from vpcore.evaluation.plots import plot_comparison
from vpcore.evaluation.scores import FINGERTIP, Scores
from vpcore.hands.opening import Hand, inspect_hand
from vpcore.methods import Method
from vpcore.settings import fingerprint
from vpflows.cluster import run_each, shared_state
from vpflows.collection import random_job, record_episodes, record_goals
from vpflows.evaluation import Bench, Evaluation, score
from vpflows.inspection import require_mended
from vpflows.links import tracked
from vpflows.requests.collect import CollectRequest
from vpflows.requests.evaluate import Contender
from vpflows.requests.experiment import RunRequest
from vpflows.requests.goals import GoalsRequest
from vpflows.steps import step
from vpflows.training import train_models
from vpflows.unattended.shift import Outcome, Result, Shift, conduct
from vpstorage.run import Run
from vpstorage.store import Selection, Store
from vpstorage.workspace import Workspace

Cell = tuple[str, int]
"""A method's label and a seed."""


@flow(name="run")
def run_experiment(request: RunRequest, workspace: str | None = None) -> Outcome:
    """Collect, train, evaluate and compare. An unfinished experiment with equal settings is resumed."""
    return conduct(_run_experiment, request, workspace)


def _run_experiment(request: RunRequest, shift: Shift) -> Result:
    home, experiment, methods = shift.workspace, request.experiment, request.methods()
    hand, store = request.collection.open(home)
    conditions = experiment.model_dump(include={"episodes", "goals", "split", "steps", "seeds"})
    conditions |= {
        "hand": hand.spec.name,
        "calibration": hand.calibration,
        "store": home.portable(store.path),
    }
    key = fingerprint(
        conditions, {label: (method.name, method.settings) for label, method in methods.items()}
    )
    with tracked(home, f"{hand.spec.name}: {', '.join(methods)}", "experiment", hand.spec.name, key) as run:
        run.log_params(conditions | {"methods": list(methods)})
        require_mended(hand, store)
        episodes = _gather(request.collection, hand, store, run, shift)
        wanted = GoalsRequest(hand=str(hand.address), goals=experiment.goals, split=experiment.split)
        wanted = wanted.changed({"name": record_goals(wanted, hand, home).store.name})
        sources = _train(home, request, methods, episodes, run)
        calls = (
            {
                "workspace": home,
                "request": request,
                "goals": wanted,
                "cell": cell,
                "source": source,
                "parent": run.id,
            }
            for cell, source in sources.items()
        )
        scheduler = home.config.dask if hand.simulated else None
        scored = dict(run_each(scheduler, score_cell, calls, [hand.address, *shared_state(home)]))
        return _compare(
            shift, {label: [scored[label, seed] for seed in experiment.seeds] for label in methods}, run
        )


def _gather(request: CollectRequest, hand: Hand, store: Store, run: Run, shift: Shift) -> Selection:
    """A hand's time is scarce, so random episodes that the store already has are used before new ones."""
    assert request.episodes is not None
    job = run.job()
    ids = [
        id
        for id, record in store.learnable().items()
        if id < job
        and (record.origin.purpose, record.origin.calibration) == ("random", hand.calibration)
        and not record.origin.take_up
    ][: request.episodes]
    if lacking := request.episodes - len(ids):
        rest = random_job(request, hand, store, job, shift, experiment=run.id)
        ids += record_episodes(request.changed({"episodes": lacking}), hand, rest, shift)
    return store.select(ids)


def _train(
    workspace: Workspace, request: RunRequest, methods: dict[str, Method], episodes: Selection, run: Run
) -> dict[Cell, str | None]:
    """Each cell's `name/version`, or None where the method learns nothing."""
    seeds, names = request.experiment.seeds, {label: f"{episodes.hand.name}-{label}" for label in methods}
    alike: dict[str, dict[str, Method]] = defaultdict(dict)
    for label, method in methods.items():
        if method.learner:
            alike[method.training_key][names[label]] = method
    shared = {"workspace": workspace, "episodes": episodes, "request": request, "parent": run.id}
    calls = (shared | {"methods": sharing, "seed": seed} for seed in seeds for sharing in alike.values())
    needs = [episodes.store.path, *shared_state(workspace)]
    sources = {
        (name, training.seed): source
        for training in run_each(workspace.config.dask, train_models, calls, needs)
        for name, source in training.models.items()
    }
    return {(label, seed): sources.get((names[label], seed)) for seed in seeds for label in methods}


@step
def score_cell(
    workspace: Workspace,
    request: RunRequest,
    goals: GoalsRequest,
    cell: Cell,
    source: str | None,
    parent: str,
) -> tuple[Cell, Evaluation]:
    """A worker with a workspace of its own records the same goals again, from the same seeds."""
    (label, seed), hand = cell, inspect_hand(goals.hand)
    method = request.methods()[label]
    source, model = workspace.models.load(source) if source else (method.name, method.model(hand.spec))
    bench = Bench(
        workspace,
        hand.address,
        record_goals(goals, hand, workspace),
        request.experiment.steps,
        request.device,
    )
    return cell, score(bench, Contender(label, source, method, model), seed, parent)


def _compare(shift: Shift, evaluations: dict[str, list[Evaluation]], run: Run) -> Result:
    results = {
        label: Scores.join([one.scores for one in seeds], seeds=True) for label, seeds in evaluations.items()
    }
    summaries = {label: scores.summary() for label, scores in results.items()}
    errors = ", ".join(f"{label} {scores.brief()}" for label, scores in results.items())
    shift.entry.message = f"The errors are: {errors}."
    folder = shift.workspace.folder("results", run.id)
    plot_comparison(results, folder / "comparison.png")
    for label, (first, *_) in evaluations.items():
        with tempfile.TemporaryDirectory() as scratch:
            timelapse = Run(run.client, first.run_id).download(TIMELAPSE, Path(scratch))
            shutil.copy(timelapse, folder / f"timelapse-{label}.gif")
    run.log_folder(folder)
    run.log_json("results.json", summaries)
    for label, scores in results.items():
        run.log_metrics(scores.by_step(prefix=f"{label}/"))
    return {
        "run_id": run.id,
        "results": {label: summary[FINGERTIP] for label, summary in summaries.items()},
        "summaries": summaries,
        "timelapse": str(folder / f"timelapse-{next(iter(results))}.gif"),
        "comparison": str(folder / "comparison.png"),
    }
