"""`rssm` with few episodes, with one camera, and on a bench that has changed since its training.

python -m benchmarks.frugality [--seed S]...

Each seed gets a new workspace, so its episodes are its own.
"""

import argparse
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import torch
import yaml

from benchmarks.measure import row, vp
from vpcore.control.controller import Policy
from vpcore.evaluation.scores import FINGERTIP, Scores, interval
from vpcore.evaluation.trials import Course, try_goals
from vpcore.hands.file import BUNDLED
from vpcore.hands.opening import open_hand
from vpcore.methods import method_of
from vpflows.collector import record_count
from vpflows.requests.evaluate import STEPS
from vpflows.requests.goals import GOALS, GoalsRequest
from vpstorage.results import Results
from vpstorage.workspace import Workspace

CHANGES = {
    "None": {},
    "Light 20% brighter": {"light": 1.2},
    "Light 20% warmer": {"warmer": 0.2},
    "Tendons stretched by 1 mm": {"stretch": 1},
    "Cameras moved by 2 pixels": {"shifted": {"front": [2, 0], "diagonal": [0, 2]}},
    "Cameras moved by 2 pixels aslant": {"shifted": {"front": [1.4, -1.4], "diagonal": [-1.4, 1.4]}},
    "Cameras rolled by 1 degree": {"rolled": {"front": 1, "diagonal": -1}},
}
WITHOUT_RUN_UPS = ("None", "Tendons stretched by 1 mm")
HELD = 2
"""Steps for which the last command is kept after an attempt."""


def hand_file(path: Path, name: str, wear: dict | None = None, without: str | None = None) -> Path:
    values = yaml.safe_load(BUNDLED[name].read_text()) | {"wear": wear or {}}
    if without:
        del values["views"][without], values["simulation"]["cameras"][without]
    path.write_text(yaml.safe_dump(values, sort_keys=False))
    return path


def run(workspace: Path, seed: int, *options: object) -> dict[str, Scores]:
    id = vp("run", "--method", "rssm", "--seed", seed, "--workspace", workspace, *options).result["run_id"]
    results = Results(Workspace(workspace))
    return {entry.cell.label: entry.cell.scores for entry in results.entries(results.find(id))}


def then_holding(policy: Policy) -> Policy:
    def make(task):
        controller, commands = policy.controller(replace(task, steps=STEPS)), []

        def act(images):
            commands.append(controller(images) if len(commands) < STEPS else commands[-1])
            return commands[-1]

        return act

    return replace(policy, controller=make)


def on_changed_bench(policy: Policy, folder: Path, wear: dict, seed: int) -> Scores:
    """On the test goals, as the changed hand makes them."""
    folder.mkdir(exist_ok=True)
    with open_hand(hand_file(folder / "hand.yaml", "sim", wear)) as hand:
        job = GoalsRequest().job(Workspace(folder), hand)
        record_count(job, GOALS)
        trials = try_goals(
            hand, then_holding(policy), job.store.select(job.ids()), Course(STEPS + HELD, seed)
        )
        return Scores.join([trial.scores for trial in trials])


def figures(finals) -> list[str]:
    return [
        "{:.2f} ({:.2f} to {:.2f})".format(*interval(finals)),
        ", ".join(f"{mean:.2f}" for mean in finals.mean(1)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", action="append", type=int)
    given, changed = defaultdict(list), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        one_view = hand_file(Path(scratch, "one-view.yaml"), "sim-five", without="diagonal")
        for seed in parser.parse_args().seed or (0, 1, 2):
            workspace = Path(scratch, f"seed-{seed}")
            results = run(workspace, seed, "--set", "episodes=[40, 100, 400]")
            for label, scores in (
                results | {"one view": run(workspace, seed, "--hand", one_view)["rssm"]}
            ).items():
                given[label].append(scores)
            model = Workspace(workspace).models.load("sim-rssm-400")[1]
            for name, plan in [
                *((name, {}) for name in CHANGES),
                *((name, {"plan.run_ups": 0}) for name in WITHOUT_RUN_UPS),
            ]:
                policy = method_of(model, plan).policy(model, torch.device("cpu"))
                scores = on_changed_bench(policy, Path(scratch, name), CHANGES[name], seed)
                changed[name + ", without run-ups" * bool(plan)].append(scores)

    print("| Given | Tips, mm (95%) | By seed |\n|---|---|---|")
    for label, seeds in given.items():
        print(row(label, *figures(Scores.join(seeds, seeds=True).finals)))
    print("\n| Change | Tips, mm (95%) | By seed | Over unchanged | After holding |\n|---|---|---|---|---|")
    curves = {name: Scores.join(seeds, seeds=True).curves[FINGERTIP] for name, seeds in changed.items()}
    for name, curve in curves.items():
        ratio = curve[..., STEPS].mean() / curves["None"][..., STEPS].mean()
        print(row(name, *figures(curve[..., STEPS]), f"{ratio:.2f}", f"{curve[..., -1].mean():.2f}"))


if __name__ == "__main__":
    main()
