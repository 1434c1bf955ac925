"""The main flow: collect, train, evaluate and compare."""

import shutil
from collections import defaultdict
from typing import Any

from prefect import flow

from vpcore.evaluation.plots import plot_comparison
from vpcore.evaluation.scores import FINGERTIP, Scores
from vpcore.hands.opening import Hand
from vpcore.methods import Method
from vpcore.settings import fingerprint
from vpflows.collection import record_episodes, record_goals
from vpflows.evaluation import Bench, Evaluation, score
from vpflows.requests.collect import CollectRequest
from vpflows.requests.evaluate import Contender
from vpflows.requests.experiment import RunRequest
from vpflows.requests.goals import GoalsRequest
from vpflows.training import train_models
from vpstorage.run import Run
from vpstorage.store import Selection, Store, job_id
from vpstorage.workspace import Workspace

JOB_TAG = "vp.job"


@flow(name="run")
def run_experiment(request: RunRequest, workspace: str) -> dict[str, Any]:
    """An unfinished experiment with equal settings is resumed; otherwise a new one starts."""
    home, experiment, methods = Workspace(workspace), request.experiment, request.methods()
    hand, store = request.collection.open(home)
    conditions = experiment.model_dump(include={"episodes", "goals", "split", "steps", "seeds"})
    conditions |= {"hand": hand.spec.name, "calibration": hand.calibration, "store": str(store.path)}
    key = fingerprint(
        conditions, {label: (method.name, method.settings) for label, method in methods.items()}
    )
    tags = {"vp.kind": "experiment", "vp.hand": hand.spec.name}
    with home.tracker.run(f"{hand.spec.name}: {', '.join(methods)}", tags, key) as run:
        run.log_params(conditions | {"methods": list(methods)})
        episodes = _gather(request.collection, hand, store, run)
        goals = record_goals(GoalsRequest(goals=experiment.goals, split=experiment.split), hand, home)
        bench = Bench(home, hand.path, goals, experiment.steps, request.device)
        evaluations: dict[str, list[Evaluation]] = {label: [] for label in methods}
        for seed in experiment.seeds:
            for contender in _train(bench, methods, episodes, seed, run):
                evaluations[contender.label].append(score(bench, contender, seed, run))
        return _compare(home, evaluations, run)


def _gather(request: CollectRequest, hand: Hand, store: Store, run: Run) -> Selection:
    """A hand's time is scarce, so random episodes that the store already has are used before new ones."""
    assert request.episodes is not None
    job = run.tags().get(JOB_TAG) or job_id()
    run.tag(JOB_TAG, job)
    ids = [
        id
        for id, record in store.records().items()
        if id < job and (record.origin.purpose, record.origin.calibration) == ("random", hand.calibration)
    ][: request.episodes]
    if lacking := request.episodes - len(ids):
        ids += record_episodes(request.changed({"episodes": lacking}), hand, store, job, run.id)[:lacking]
    return store.select(ids)


def _train(
    bench: Bench, methods: dict[str, Method], episodes: Selection, seed: int, run: Run
) -> list[Contender]:
    names = {label: f"{episodes.hand.name}-{label}" for label in methods}
    alike: dict[str, dict[str, Method]] = defaultdict(dict)
    for label, method in methods.items():
        if method.learner:
            alike[method.training_key][names[label]] = method
    sources: dict[str, str] = {}
    for sharing in alike.values():
        sources |= train_models(bench.workspace, sharing, episodes, seed, bench.device, run).models
    contenders = []
    for label, method in methods.items():
        if method.learner:
            source, model = bench.workspace.models.load(sources[names[label]])
        else:
            source, model = method.name, method.model(episodes.hand)
        contenders.append(Contender(label, source, method, model))
    return contenders


def _compare(workspace: Workspace, evaluations: dict[str, list[Evaluation]], run: Run) -> dict[str, Any]:
    results = {
        label: Scores.join([one.scores for one in seeds], seeds=True) for label, seeds in evaluations.items()
    }
    summaries = {label: scores.summary() for label, scores in results.items()}
    folder = workspace.folder("results", run.id)
    plot_comparison(results, folder / "comparison.png")
    for label, (first, *_) in evaluations.items():
        shutil.copy(first.timelapse, folder / f"timelapse-{label}.gif")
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
