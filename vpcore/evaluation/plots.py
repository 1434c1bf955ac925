"""Charts of scores."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from vpcore.evaluation.scores import FINGERTIP, IMAGE, Scores, interval

AXIS_LABELS = {FINGERTIP: "Fingertip error (mm)", IMAGE: "Pixels that differ from the goal (%)"}
FLOOR = 0.01
"""Smaller errors are drawn here, since the axis is logarithmic."""


def plot_comparison(results: Mapping[str, Scores], path: Path) -> None:
    """The error step by step, and each goal's at the end, with 95% intervals of the mean."""
    measure = next(iter(results.values())).headline
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    by_step, at_end = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    for number, (label, scores) in enumerate(results.items()):
        curves, colour = scores.curves[measure].mean(0), f"C{number}"
        mean, low, high = np.maximum(interval(curves), FLOOR)
        by_step.plot(mean, "o-", color=colour, markersize=3, label=f"{label}: {curves[:, -1].mean():.2f}")
        by_step.fill_between(range(len(mean)), low, high, color=colour, alpha=0.2, linewidth=0)
        across = number + np.linspace(-0.25, 0.25, len(curves))
        at_end.plot(across, np.maximum(curves[:, -1], FLOOR), ".", color=colour, alpha=0.5)
        at_end.plot([number] * 3, [low[-1], mean[-1], high[-1]], "k_-", markersize=14)
    by_step.set(xlabel="Step", ylabel=AXIS_LABELS[measure], yscale="log", title="Mean, with its 95% interval")
    by_step.xaxis.set_major_locator(MaxNLocator(integer=True))
    by_step.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    by_step.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    by_step.yaxis.set_minor_formatter(NullFormatter())
    by_step.legend()
    at_end.set_title("Each goal at the last step")
    at_end.set_xticks(range(len(results)), list(results), rotation=15)
    for axes in (by_step, at_end):
        axes.grid(axis="y", alpha=0.3)
    figure.savefig(path, dpi=110)
