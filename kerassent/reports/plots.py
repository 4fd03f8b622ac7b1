"""Plots of searches, of the papers' tables, and of accuracy against speed."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from kerassent.io.writers import write_atomically

# For each series, each row's mean and standard deviation.
type Series = Mapping[str, Sequence[tuple[float, float] | None]]


def _save_figure(figure: Figure, path: Path) -> None:
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, format="png", dpi=90)


def plot_trials(
    settings: Mapping[str, Sequence[float]], scores: Sequence[float], path: Path
) -> None:
    """Validation accuracy against each setting, with a star on the first trial given."""
    figure = Figure((3.2 * len(settings), 3.2), layout="constrained")
    panels = figure.subplots(1, len(settings), sharey=True)
    for panel, (name, values) in zip(panels, settings.items(), strict=True):
        panel.scatter(values[1:], scores[1:])
        panel.scatter(values[0], scores[0], marker="*", s=200, label="best")
        panel.set(xlabel=name, xscale="log" if name == "learning_rate" else "linear")
    panels[0].set_ylabel("validation accuracy")
    panels[0].legend()
    _save_figure(figure, path)


def plot_comparison(rows: Sequence[str], panels: Mapping[str, Series], path: Path) -> None:
    """One panel for each metric, one line for each row, one marker for each series."""
    figure = Figure((2 + 3.6 * len(panels), 1.4 + 0.32 * len(rows)), layout="constrained")
    axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for panel, (title, series) in zip(axes, panels.items(), strict=True):
        for marker, (name, points) in zip("oxs^", series.items(), strict=False):
            means, deviations = np.array([point or (np.nan, 0) for point in points]).T
            panel.errorbar(means, range(len(rows)), xerr=deviations, fmt=marker, label=name)
        panel.set(xlabel=title, yticks=range(len(rows)), yticklabels=rows)
        panel.grid(alpha=0.3)
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    _save_figure(figure, path)


def plot_frontier(points: Mapping[str, Sequence[tuple[float, float]]], path: Path) -> None:
    """One line for each data set, through its models' (speed, accuracy)."""
    figure = Figure((8, 4), layout="constrained")
    panel = figure.subplots()
    for marker, (name, pairs) in zip(cycle("os^vDP"), points.items(), strict=False):
        panel.plot(*zip(*sorted(pairs), strict=True), marker=marker, linestyle=":", label=name)
    panel.set(xscale="log", xlabel="examples per second", ylabel="test accuracy")
    panel.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    _save_figure(figure, path)
