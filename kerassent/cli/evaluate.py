"""`kerassent evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from kerassent.api import evaluation
from kerassent.cli import display, options

if TYPE_CHECKING:
    from kerassent.io.options import ReadOptions


@options.with_read_options
def evaluate(
    read_options: ReadOptions,
    model: options.Export,
    data: options.Data,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    mistakes: Annotated[Path | None, Option(help="Write the misclassified rows here.")] = None,
    evidence: Annotated[
        bool, Option("--evidence", help="Also measure the faithfulness of the evidence.")
    ] = False,
) -> None:
    """Score an export on a data set's test split, or on the whole of a file."""
    scores = evaluation.evaluate(
        model, data, mistakes=mistakes, evidence=evidence, read_options=read_options
    )
    if as_json:
        print(json.dumps(scores))
    else:
        from kerassent.data.datasets import describe_data

        display.show_scores(describe_data(data), scores)
