"""`kerassent predict`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kerassent.cli import display, options

if TYPE_CHECKING:
    from kerassent.io.options import ReadOptions

_MAX_TERMINAL_ROWS = 1000


@options.with_read_options
def predict(
    read_options: ReadOptions,
    model: options.Export,
    file: Annotated[Path, Argument(help="Texts, each with its aspect.")],
    output: options.Output = None,
    explain: Annotated[
        bool, Option("--explain", help="Show each text with its clause and word weights.")
    ] = False,
) -> None:
    """Predict the polarity of each row's aspect."""
    from kerassent.api.prediction import BatchPrediction
    from kerassent.io.writers import stream_json_lines, to_plain_rows

    batch = BatchPrediction(
        model, file, output, read_options, lambda chunks: display.track_rows(chunks, "Rows")
    )
    if output:
        batch.write()
    if explain:
        for explanation in batch.explain_head(_MAX_TERMINAL_ROWS):
            display.show_explanation(explanation)
    elif not output and sys.stdout.isatty():
        frame = batch.predict_head(_MAX_TERMINAL_ROWS)
        names = [
            batch.roles[role] for role in ("text", "aspect", "category") if role in batch.roles
        ]
        names += [
            "polarity",
            "confidence",
            "evidence",
            *["error"] * frame["error"].notna().any().item(),
        ]
        display.show_table(list(map(str, names)), to_plain_rows(frame[names]))
    elif not output:
        stream_json_lines(batch.iter_frames(), sys.stdout)
