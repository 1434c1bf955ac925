"""The paper's method at full size, and the default methods, on a GPU.

python -m benchmarks.gpu speed
python -m benchmarks.gpu train METHOD [--set KEY=VALUE]... [--plan KEY=VALUE,...]... [--split validation]

It keeps its episodes in memory, so it runs on a machine with no Zarr, MLflow or Prefect.
"""

import argparse
import time
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from lightning.pytorch.loggers import Logger

from vpcore.control.controller import Task
from vpcore.control.explorer import EPISODE_STEPS, GOAL_JUMPS, JUMP_SHARE, explore
from vpcore.data.arrays import frame
from vpcore.data.episode import Episode
from vpcore.data.seeds import derive_seed
from vpcore.data.spec import HandSpec
from vpcore.evaluation.scores import Scores
from vpcore.evaluation.trials import try_goals
from vpcore.hands.opening import inspect_hand, open_hand
from vpcore.methods import AS_PRINTED, find_method
from vpcore.models.device import pick_device
from vpcore.training.fit import Setup
from vpcore.training.recipe import train
from vpflows.cli.options import changes
from vpflows.workers import spread, usable_cores

DEVICE = pick_device("auto")


@dataclass
class InMemory:
    hand: HandSpec
    episodes: list[Episode]

    @property
    def ids(self) -> list[str]:
        return [str(index) for index in range(len(self))]

    def __len__(self) -> int:
        return len(self.episodes)

    def __getitem__(self, index: int) -> Episode:
        return self.episodes[index]


class Stopwatch(Logger):
    """Prints each validation, and notes when it came."""

    name = version = "stopwatch"

    def __init__(self) -> None:
        super().__init__()
        self.times = []

    def log_metrics(self, metrics, step=None) -> None:
        if "val_loss" in metrics:
            self.times.append((step, time.monotonic()))
            self.last = {name: round(value, 2) for name, value in metrics.items()}

    def log_hyperparams(self, *args, **kwargs) -> None:
        pass

    @property
    def update_ms(self) -> float:
        return 1000 * np.median(
            [(t1 - t0) / (u1 - u0) for (u0, t0), (u1, t1) in pairwise(self.times) if u1 > u0]
        )


def record_some(stream: str, steps: int, jump_share: float, indices: range) -> dict[int, Episode]:
    with open_hand("sim") as hand:
        origins = {index: hand.origin("random", seed=derive_seed(stream, index)) for index in indices}
        return {index: explore(hand, steps, origin, jump_share) for index, origin in origins.items()}


def record(
    count: int, stream: str = "random/0/0", steps: int = EPISODE_STEPS, jump_share: float = JUMP_SHARE
) -> InMemory:
    """By default, the episodes that `vp collect` gives a new store."""
    cores = usable_cores()
    shares = [range(first, count, cores) for first in range(cores)]
    parts = spread(partial(record_some, stream, steps, jump_share), shares, cores)
    episodes = {index: episode for part in parts for index, episode in part.items()}
    return InMemory(inspect_hand("sim").spec, [episodes[index] for index in range(count)])


def trained_model(method, episodes: InMemory):
    stopwatch, start = Stopwatch(), time.monotonic()
    trained = train(method.learner, method.settings, episodes, Setup(0, DEVICE, stopwatch), method.name)
    memory = torch.cuda.max_memory_allocated() / 1e9 if DEVICE.type == "cuda" else 0
    seconds = time.monotonic() - start
    print(
        f"{method.name}: {seconds:.0f} s, {stopwatch.update_ms:.1f} ms an update, {memory:.1f} GB",
        stopwatch.last,
    )
    return method.model(episodes.hand, trained)


def speed(_: argparse.Namespace) -> None:
    episodes = record(40)
    for mixed in (False, True):
        print(f"Mixed precision {mixed}", end=": ")
        method = find_method("rssm-paper").changed({"updates": 500, "train.mixed_precision": mixed})
        model = trained_model(method, episodes)
    images = frame(episodes[0].images, 0)
    for cost, settings in {"latent": AS_PRINTED, "image": {}}.items():
        for accelerate in ("none", "graph", "compile"):
            policy = method.changed(settings | {"plan.accelerate": accelerate}).policy(model, DEVICE)
            controller, times = policy.controller(Task(images, 100, 0)), []
            for _ in range(11):
                start = time.perf_counter()
                controller(images)
                times.append(time.perf_counter() - start)
            print(f"{cost}, {accelerate}: {1000 * np.median(times[1:]):.1f} ms; the first {times[0]:.1f} s")


def train_and_score(arguments: argparse.Namespace) -> None:
    method = find_method(arguments.method).changed(changes(arguments.set))
    goals = record(arguments.goals, f"goal/{arguments.split}", GOAL_JUMPS, jump_share=1)
    model = trained_model(method, record(arguments.episodes))
    for plan in arguments.plan or [""]:
        policy = method.changed(changes(filter(None, plan.split(",")))).policy(model, DEVICE)
        with open_hand("sim") as hand:
            scores = Scores.join([trial.scores for trial in try_goals(hand, policy, goals, 10, 0)])
        line = "{fingertip_error_mm:.2f} mm ({fingertip_error_mm_low:.2f} to {fingertip_error_mm_high:.2f})"
        print(f"  {plan}: {line.format(**scores.summary())}, {np.median(scores.step_ms):.1f} ms a step")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("speed").set_defaults(run=speed)
    scoring = commands.add_parser("train")
    scoring.set_defaults(run=train_and_score)
    scoring.add_argument("method")
    scoring.add_argument("--set", action="append")
    scoring.add_argument("--plan", action="append", help="settings of one evaluation")
    scoring.add_argument("--episodes", type=int, default=400)
    scoring.add_argument("--goals", type=int, default=40)
    scoring.add_argument("--split", default="test")
    arguments = parser.parse_args()
    print(torch.cuda.get_device_name() if DEVICE.type == "cuda" else "CPU", "with torch", torch.__version__)
    arguments.run(arguments)


if __name__ == "__main__":
    main()
