"""Times kerassent, another checkout of it and PyTorch in one run, and prints Markdown tables.

Needs the `benchmark` extra, and an idle machine.
"""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from benchmarks import interfaces, networks
from benchmarks.settings import Settings

PARTS = {
    "analyze": interfaces.report_analyze,
    "predict": interfaces.report_predict,
    "api": interfaces.report_api,
    "serve": interfaces.report_serve,
    "themes": interfaces.report_themes,
    "report": interfaces.report_report,
    "formats": interfaces.report_formats,
    "spark": interfaces.report_spark,
    "training": interfaces.report_training,
    "networks": networks.report_networks,
    "peers": networks.report_peers,
    "encoders": networks.report_encoders,
}
TORCH_PARTS = ("peers", "encoders")


def main(
    parts: Annotated[list[str] | None, Argument(help=f"Default: all of {' '.join(PARTS)}.")] = None,
    baseline: Annotated[
        Path | None,
        Option(
            exists=True,
            help="Another checkout, timed too in analyze, predict, api and serve. "
            "Its dependencies must be installed.",
        ),
    ] = None,
    model: Annotated[str, Option(help="The preset or export to time.")] = "bundled",
    data: Annotated[str, Option(help="The data set that supplies sentences.")] = "twitter",
    reviews: Annotated[str, Option(help="The data set that supplies reviews.")] = "amazon_reviews",
    rows: Annotated[
        int, Option(min=200, help="Sentences in a file. A file of reviews has a tenth as many.")
    ] = 100_000,
    seconds: Annotated[float, Option(min=1, help="The duration of the load test.")] = 8,
    torch_python: Annotated[
        Path | None,
        Option(
            exists=True,
            help="An interpreter with benchmarks/requirements-torch.txt installed. "
            f"Without it, {' and '.join(TORCH_PARTS)} do not run.",
        ),
    ] = None,
) -> None:
    """Time PARTS, and print a table for each."""
    parts = parts or [part for part in PARTS if torch_python or part not in TORCH_PARTS]
    for part in parts:
        if part not in PARTS:
            raise typer.BadParameter(f"{part} is not one of: {' '.join(PARTS)}")
        if part in TORCH_PARTS and not torch_python:
            raise typer.BadParameter(f"{part} needs --torch-python.")
    if baseline and not (baseline / "kerassent" / "__init__.py").exists():
        raise typer.BadParameter(f"--baseline {baseline} has no kerassent package.")
    with tempfile.TemporaryDirectory() as directory:
        python = torch_python or Path(sys.executable)
        settings = Settings(data, reviews, model, rows, seconds, baseline, python, Path(directory))
        for part in parts:
            PARTS[part](settings)


if __name__ == "__main__":
    typer.run(main)
