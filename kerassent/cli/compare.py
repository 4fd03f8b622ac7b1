"""`kerassent compare`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kerassent.api import evaluation
from kerassent.cli import display, options

if TYPE_CHECKING:
    from kerassent.io.options import ReadOptions


@options.with_read_options
def compare(
    read_options: ReadOptions,
    model_a: Annotated[Path, Argument(metavar="A", help="The reference export, or 'bundled'.")],
    model_b: Annotated[Path, Argument(metavar="B", help="The export to compare with A.")],
    data: options.Data,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    resamples: Annotated[int, Option(help="The number of bootstrap samples.")] = 10_000,
    seed: options.Seed = 0,
) -> None:
    """Compare two exports on the same data, with a paired bootstrap interval."""
    comparison = evaluation.compare(
        model_a, model_b, data, resamples=resamples, seed=seed, read_options=read_options
    )
    if as_json:
        print(json.dumps(comparison))
        return
    display.results.print(
        f"A: {model_a}\nB: {model_b}\n"
        f"{comparison['examples']:,} examples in {comparison['texts']:,} texts",
        soft_wrap=True,
    )
    rows = []
    for title, key in (("accuracy", "accuracy"), ("macro-F1", "macro_f1")):
        a, b, difference, low, high = comparison[key].values()
        winner = "B" if low > 0 else "A" if high < 0 else "inconclusive"
        rows.append([title, a, b, f"{difference:+.3f}", f"{low:+.3f} to {high:+.3f}", winner])
    interval_title = f"{comparison['confidence_level']:.0%} interval"
    display.show_table(["metric", "A", "B", "B - A", interval_title, "better"], rows)
