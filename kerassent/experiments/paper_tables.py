"""The papers' tables as Markdown, with a plot for each."""

import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from kerassent.reports.plots import plot_comparison


class Cell(NamedTuple):
    published: float | None
    measured: list[float]  # one for each seed

    @property
    def summary(self) -> tuple[float, float] | None:
        if not self.measured:
            return None
        deviation = statistics.stdev(self.measured) if len(self.measured) > 1 else 0.0
        return statistics.mean(self.measured), deviation


def render_table(
    title: str, columns: Sequence[str], rows: Mapping[str, Sequence[Cell]], plot: Path
) -> str:
    """Save the plot, and return the table in Markdown with a link to the plot."""
    by_column = dict(zip(columns, zip(*rows.values(), strict=True), strict=True))
    table = {"": [f"`{name}`" for name in rows]}
    panels = {}
    for column, cells in by_column.items():
        digits = 2 if column.startswith("Seconds") else 3
        panels[column] = {"ours": [cell.summary for cell in cells]}
        if any(cell.published for cell in cells):
            table[f"{column}, paper"] = [_format_number(cell.published, digits) for cell in cells]
            if digits == 3:  # timings on other hardware are not comparable, so are not plotted
                panels[column]["paper"] = [
                    (cell.published, 0.0) if cell.published else None for cell in cells
                ]
        table[f"{column}, ours"] = [
            " ± ".join(_format_number(value, digits) for value in cell.summary or ())
            for cell in cells
        ]
    table["Seeds"] = [
        str(min(len(cell.measured) for cell in cells if cell.measured)) for cells in rows.values()
    ]
    plot_comparison(list(rows), panels, plot)
    lines = [list(table), ["---"] * len(table), *zip(*table.values(), strict=True)]
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return f"## {title}\n\n{body}\n\n![{title}]({plot.name})\n"


def _format_number(value: float | None, digits: int) -> str:
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int) else f"{value:.{digits}f}".removeprefix("0")
