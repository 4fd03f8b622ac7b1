"""Markdown tables, printed row by row."""

from collections.abc import Iterable, Sequence
from typing import Any


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print `rows` under `header`, with numbers rounded to three significant digits or more."""
    print("", f"| {' | '.join(header)} |", "| --- " * len(header) + "|", sep="\n")
    for row in rows:
        print(f"| {' | '.join(map(_format_cell, row))} |", flush=True)


def print_comparison(title: str, results: Sequence[dict[str, float]]) -> None:
    """Print this checkout's measures and, if `results` has a second item, the baseline's."""
    current, *baselines = results
    rows = []
    for name, value in current.items():
        row: list[Any] = [name, value]
        for baseline in baselines:
            row += [baseline[name], f"{value / baseline[name]:.2f}x" if baseline[name] else ""]
        rows.append(row)
    print_table([title, "This checkout", *["Baseline", "Ratio"] * len(baselines)], rows)


def _format_cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 or isinstance(value, int) else f"{value:.3g}"
