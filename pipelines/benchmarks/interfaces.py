"""The parts that time the commands, the Python API, the file formats, the server and Spark."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.inputs import add_review_columns
from benchmarks.processes import (
    KERASSENT_COMMAND,
    PYTHON_COMMAND,
    THIS_CHECKOUT,
    ProcessCost,
    call_isolated,
    measure_process,
)
from benchmarks.settings import Settings
from benchmarks.tables import print_comparison, print_table

_START_UP_ROW_COUNT = 10
_THEMES = "quality,price,delivery,size,ease of use,durability,story,sound"


def report_analyze(settings: Settings) -> None:
    """`kerassent analyze` on whole reviews, from CSV to CSV."""
    reviews = settings.make_reviews(_get_review_count(settings))[["text"]]
    _compare_command(
        settings,
        f"`analyze`, {len(reviews):,} reviews",
        reviews,
        lambda path: ["analyze", path, "--model", settings.model],
    )


def report_predict(settings: Settings) -> None:
    """`kerassent predict` on sentences, from CSV to CSV."""
    _compare_command(
        settings,
        f"`predict`, {settings.row_count:,} sentences",
        settings.make_sentences(settings.row_count),
        lambda path: ["predict", settings.model, path],
    )


def report_api(settings: Settings) -> None:
    """The latency of Python calls."""
    row_count = _get_review_count(settings)
    frames = settings.make_sentences(row_count), settings.make_reviews(max(row_count // 5, 1))
    results = [
        call_isolated("api_timings.measure_calls", settings.model, *frames, checkout=checkout)
        for checkout in settings.checkouts
    ]
    print_comparison("Python call, ms", results)


def report_serve(settings: Settings) -> None:
    """`kerassent serve` under load."""
    from benchmarks.load_test import measure_server  # needs the `benchmark` extra

    rows = settings.make_sentences(min(settings.row_count, 20_000)).to_dict("records")
    results = [
        measure_server(checkout, settings.model, rows, settings.seconds)
        for checkout in settings.checkouts
    ]
    print_comparison("`serve`", results)


def report_themes(settings: Settings) -> None:
    """What `--themes` adds to `kerassent analyze`."""
    _compare_analyze_options(settings, {"`--themes`": ["--themes", _THEMES]})


def report_report(settings: Settings) -> None:
    """What `--report` adds to `kerassent analyze`, with dates, ratings and groups."""
    page = settings.directory / "report.html"
    options = ["--report", page, "--date-column", "date", "--rating-column", "rating"]
    options += ["--group-column", "store"]
    variants = {"`--report`": options, "`--report --themes`": [*options, "--themes", _THEMES]}
    _compare_analyze_options(settings, variants)
    print(f"\nThe page is {page.stat().st_size / 1e6:.1f} MB.")


def report_formats(settings: Settings) -> None:
    """Each table reader and writer."""
    frame = add_review_columns(settings.make_reviews(_get_review_count(settings)))
    header = [f"Format, {len(frame):,} reviews", "MB", "Rows written/s", "Rows read/s"]
    print_table(header, call_isolated("file_timings.measure_formats", frame, settings.directory))


def report_spark(settings: Settings) -> None:
    """`spark.predict` on two executors."""
    frame = settings.make_sentences(settings.row_count)
    seconds, mismatch_count = call_isolated("spark_timings.measure_predict", settings.model, frame)
    header = ["Spark, rows", "Seconds", "Rows/s", "Rows that differ from the local result"]
    print_table(header, [[len(frame), seconds, len(frame) / seconds, mismatch_count]])


def report_training(settings: Settings) -> None:
    """`kerassent train` and `kerassent tune`, and importing TensorFlow alone."""
    commands = [["train"], ["tune", "--data", "semeval15_restaurants", "--max-trials", "20"]]
    rows = [["`import tensorflow`", *measure_process(*PYTHON_COMMAND, "-c", "import tensorflow")]]
    for command in commands:
        output_directory = settings.directory / command[0]
        cost = measure_process(*KERASSENT_COMMAND, *command, "--out", output_directory)
        rows.append([f"`{' '.join(command)}`", *cost])
    print_table(["Command", "Seconds", "Peak GB"], rows)


def _get_review_count(settings: Settings) -> int:
    return max(settings.row_count // 10, 1)


def _measure_command(
    settings: Settings,
    frame: pd.DataFrame,
    make_arguments: Callable[[Path], Sequence[Any]],
    checkout: Path = THIS_CHECKOUT,
) -> ProcessCost:
    input_path, output_path = settings.directory / "input.csv", settings.directory / "output.csv"
    frame.to_csv(input_path, index=False)
    arguments = [*make_arguments(input_path), "-o", output_path]
    return measure_process(*KERASSENT_COMMAND, *arguments, checkout=checkout)


def _compare_command(
    settings: Settings,
    title: str,
    frame: pd.DataFrame,
    make_arguments: Callable[[Path], Sequence[Any]],
) -> None:
    head, tail = frame[:_START_UP_ROW_COUNT], frame[_START_UP_ROW_COUNT:]
    word_count = sum(len(text.split()) for text in tail["text"])
    results = []
    for checkout in settings.checkouts:
        # The first run may assemble the bundled model, and fills the page cache.
        _, start_up, total = (
            _measure_command(settings, rows, make_arguments, checkout)
            for rows in (head, head, frame)
        )
        seconds = total.seconds - start_up.seconds
        results.append(
            {
                "Words/s, excluding start-up": word_count / seconds,
                "Rows/s, excluding start-up": len(tail) / seconds,
                "Seconds": total.seconds,
                f"Seconds for {len(head)} rows": start_up.seconds,
                "Peak memory, GB": total.peak_gigabytes,
            }
        )
    print_comparison(title, results)


def _compare_analyze_options(settings: Settings, variants: dict[str, list[Any]]) -> None:
    reviews = add_review_columns(settings.make_reviews(_get_review_count(settings)))

    def measure_options(frame: pd.DataFrame, options: list[Any]) -> ProcessCost:
        return _measure_command(
            settings, frame, lambda path: ["analyze", path, "--model", settings.model, *options]
        )

    measure_options(reviews[:_START_UP_ROW_COUNT], [])  # may assemble the bundled model
    plain = measure_options(reviews, [])
    rows = [["No options", *plain, ""]]
    for name, options in variants.items():
        cost = measure_options(reviews, options)
        rows.append([name, *cost, f"{cost.seconds / plain.seconds - 1:+.0%}"])
    print_table([f"`analyze`, {len(reviews):,} reviews", "Seconds", "Peak GB", "Added time"], rows)
