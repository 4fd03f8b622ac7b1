"""Scores and times exports on their test splits, and plots accuracy against speed."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.processes import call_isolated
from kerassent.reports.plots import plot_frontier


def main(
    plot: Path, runs: Annotated[list[str], typer.Argument(help="Each is DATA=EXPORT.")]
) -> None:
    """Write the image PLOT, with one point for each of RUNS."""
    points = defaultdict(list)
    for data, export in (run.split("=", 1) for run in runs):
        rate, accuracy = call_isolated("network_timings.measure_export", data, export)
        points[data].append((rate, accuracy))
        print(f"{data}, {export}: {accuracy:.3f} at {rate:,.0f} examples/s", flush=True)
    plot_frontier(points, plot)


if __name__ == "__main__":
    typer.run(main)
