"""The main job with its defaults: errors, time and memory, and how well the image error ranks.

python -m benchmarks.posturing [--hand NAME]... [--seed S]... [--oracle]

Each seed gets a new workspace, so its episodes are its own and its time includes all first-use costs.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks.measure import HANDS, row, vp
from vpcore.evaluation.scores import FINGERTIP, IMAGE, JOINT, REACHED, STEP_MS, Scores
from vpflows.workers import usable_cores
from vpstorage.run import Run
from vpstorage.workspace import Workspace

HEADER = """| Method | Tips, mm (95%) | By seed | Median | Within 2 mm | Joints, rad | Image, % | ms a step |
|---|---|---|---|---|---|---|---|"""


def scores_in(workspace: Path) -> dict[str, Scores]:
    tracker = Workspace(workspace).tracker
    runs = tracker.client.search_runs([tracker.experiment_id], "tags.`vp.kind` = 'evaluation'")
    return {
        run.data.params["method"]: Scores.from_lists(
            Run(tracker.client, run.info.run_id).read_json("scores.json")["scores"]
        )
        for run in reversed(runs)
    }


def figures(method: str, scores: Scores) -> str:
    summary, finals = scores.summary(), scores.curves[FINGERTIP][..., -1]
    cells = [
        f"`{method}`",
        "{:.2f} ({:.2f} to {:.2f})".format(*(summary[FINGERTIP + end] for end in ("", "_low", "_high"))),
        ", ".join(f"{mean:.2f}" for mean in finals.mean(1)),
        f"{np.median(finals):.2f}",
        f"{summary[REACHED]:.0%}",
        f"{summary[JOINT]:.3f}",
        f"{summary[IMAGE]:.1f}",
        f"{summary[STEP_MS]:.1f}",
    ]
    return row(*cells)


def report(hand: str, workspaces: list[Path]) -> None:
    by_seed = [scores_in(workspace) for workspace in workspaces]
    results = {method: Scores.join([seed[method] for seed in by_seed], seeds=True) for method in by_seed[0]}
    print(f"\n### {hand}\n\n{HEADER}", *(figures(*result) for result in results.items()), sep="\n")
    for label, methods in {"all methods": list(results), "the first method": list(results)[:1]}.items():
        finals = [
            np.ravel([results[m].curves[name][..., -1] for m in methods]) for name in (IMAGE, FINGERTIP)
        ]
        print(f"\nSpearman, final image against fingertip error, {label}: {spearmanr(*finals)[0]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hand", action="append", choices=HANDS)
    parser.add_argument("--seed", action="append", type=int)
    parser.add_argument(
        "--oracle", action="store_true", help="score the oracle instead, with the seeds side by side"
    )
    arguments = parser.parse_args()
    for hand in arguments.hand or HANDS:
        with tempfile.TemporaryDirectory() as scratch:
            workspaces = {seed: Path(scratch, str(seed)) for seed in arguments.seed or (0, 1, 2)}
            job = ["evaluate", "oracle"] if arguments.oracle else ["run"]
            with ThreadPoolExecutor(usable_cores() if arguments.oracle else 1) as pool:
                started = [
                    pool.submit(vp, *job, "--hand", HANDS[hand], "--seed", seed, "--workspace", workspace)
                    for seed, workspace in workspaces.items()
                ]
            report(hand, list(workspaces.values()))
            costs = (f"{run.result().seconds:.0f} s and {run.result().gigabytes:.2f} GB" for run in started)
            print(f"\n`vp {' '.join(job)}`: {', '.join(costs)}", flush=True)


if __name__ == "__main__":
    main()
