"""Charts of scores."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from vpcore.evaluation.scores import FINGERTIP, IMAGE, Scores, interval

AXIS_LABELS = {FINGERTIP: "Fingertip error (mm)", IMAGE: "Pixels that differ from the goal (%)"}
FLOOR = 0.01
"""Smaller errors are drawn here, since the axis is logarithmic."""


def styled() -> AbstractContextManager[None]:
    """Labels stay text, even with dollar signs, and PDFs get the TrueType fonts that publishers ask for."""
    return rc_context({"text.parse_math": False, "pdf.fonttype": 42, "font.size": 9})


def plot_comparison(results: Mapping[str, Scores], path: Path) -> None:
    """The error step by step, and each goal's at the end, with 95% intervals of the mean."""
    with styled():
        figure, inks = Figure(figsize=(10, 4.2), layout="constrained"), colours(results)
        by_step, at_end = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        draw_steps(by_step, results, inks)
        for number, (label, scores) in enumerate(results.items()):
            finals = np.maximum(scores.finals.mean(0), FLOOR)
            at_end.plot(
                number + np.linspace(-0.25, 0.25, len(finals)), finals, ".", color=inks[label], alpha=0.5
            )
            at_end.plot([number] * 3, np.maximum(interval(scores.finals), FLOOR), "k_-", markersize=14)
        by_step.set_title("Mean, with its 95% interval")
        at_end.set_title("Each goal at the last step")
        at_end.set_xticks(range(len(results)), list(results), rotation=25, ha="right")
        for axes in (by_step, at_end):
            axes.grid(axis="y", alpha=0.3)
        figure.legend(loc="outside right upper", frameon=False)
        figure.savefig(path, dpi=110)


def draw_steps(axes: Axes, results: Mapping[str, Scores], inks: Mapping[str, str]) -> None:
    measure = next(iter(results.values())).headline
    for label, scores in results.items():
        mean, low, high = np.maximum(interval(scores.curves[measure]), FLOOR)
        axes.plot(mean, "o-", color=inks[label], markersize=3, label=f"{label}: {scores.error:.2f}")
        axes.fill_between(range(len(mean)), low, high, color=inks[label], alpha=0.15, linewidth=0)
    axes.set(xlabel="Step", ylabel=AXIS_LABELS[measure], yscale="log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    logarithmic(axes.yaxis)


def logarithmic(axis: Axis) -> None:
    """Plain numbers on a logarithmic axis."""
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def colours(labels: Iterable[str]) -> dict[str, str]:
    """Ten strong colours, and then their pale twins."""
    palette = [to_hex(colormaps["tab20"](number)) for number in (*range(0, 20, 2), *range(1, 20, 2))]
    return dict(zip(dict.fromkeys(labels), cycle(palette), strict=False))
