"""Upkeep on the simulated hand: false alarms, small changes, a poor challenger, a snapped tendon and wear.

python -m benchmarks.upkeep [--seed S]... [--nights N]

Without --nights it measures wear; with it, all the rest.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import yaml

from benchmarks.measure import vp
from vpcore.hands.file import BUNDLED
from vpflows.workers import usable_cores

WORN = {"stretch": 3, "turned": {"front": 10}}
SLIGHT = {"1 mm": {"stretch": 1}, "3 degrees": {"turned": {"front": 3}}}
UPKEEP = ("upkeep", "sim-rssm")
DUEL = "{new_error:.2f} against {old_error:.2f}: {verdict}"
Run = Callable[..., dict]
"""Takes the hand's wear and a command, and returns the command's result."""


def before_wear(run: Run, nights: int) -> dict[str, str]:
    quiet = [run({}, *UPKEEP) for _ in range(nights)]
    ratios = [night["drift"] for night in quiet]
    slight = {name: run(wear, *UPKEEP, "--tolerance", 100)["drift"] for name, wear in SLIGHT.items()}
    poor = run({}, *UPKEEP, "--force", "--retrain-episodes", 50, "--set", "updates=1000")
    try:
        snapped = run({"snapped": ["index.flexor"]}, *UPKEEP)["verdict"]
    except subprocess.CalledProcessError as stop:
        snapped = f"stopped, exit {stop.returncode}"
    return {
        "Unchanged: retrainings": f"{sum(night['retrained'] for night in quiet)} of {nights}",
        "Unchanged: drift": f"{min(ratios):.2f} to {max(ratios):.2f}",
        **{f"{name} alone: drift": f"{ratio:.2f}" for name, ratio in slight.items()},
        "A poor challenger against the champion, mm": DUEL.format(**poor),
        "A snapped tendon": snapped,
    }


def after_wear(run: Run, first: float) -> dict[str, str]:
    worn = run(WORN, *UPKEEP)
    last = run(WORN, "evaluate", "sim-rssm@champion")["fingertip_error_mm"]
    return {
        "First error on the test goals, mm": f"{first:.2f}",
        "Worn: drift": f"{worn['drift']:.2f}",
        "Worn: slack found, mm": ", ".join(f"{amount:.2f}" for amount in worn["take_up"].values()),
        "Worn: the challenger against the champion, mm": DUEL.format(**worn),
        "Worn: the new champion on new test goals, mm": f"{last:.2f} ({last / first:.2f} times the first)",
    }


def story(seed: int, nights: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        hand = Path(scratch, "hand.yaml")

        def run(wear: dict, *arguments: object) -> dict:
            values = yaml.safe_load(BUNDLED["sim"].read_text()) | {"wear": wear}
            hand.write_text(yaml.safe_dump(values, sort_keys=False))
            return vp(*arguments, "--hand", hand, "--seed", seed, "--workspace", Path(scratch, "home")).result

        first = run({}, "run", "--method", "rssm")["results"]["rssm"]
        return before_wear(run, nights) if nights else after_wear(run, first)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", action="append", type=int)
    parser.add_argument(
        "--nights", type=int, default=0, help="instead of wear: this many upkeeps with nothing changed"
    )
    arguments = parser.parse_args()
    seeds = arguments.seed or [0, 1, 2]
    with ThreadPoolExecutor(usable_cores() + 1) as pool:
        stories = list(pool.map(partial(story, nights=arguments.nights), seeds))
    print("| |", *(f"Seed {seed} |" for seed in seeds), f"\n{'|---' * (len(seeds) + 1)}|")
    for row in stories[0]:
        print(f"| {row} |", *(f"{each[row]} |" for each in stories))


if __name__ == "__main__":
    main()
