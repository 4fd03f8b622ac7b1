"""`kerassent segmenter`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from kerassent.cli import display, options
from kerassent.runtime import start_tensorflow


def segmenter(
    out: Annotated[Path, Argument(help="The .npz file to write.")], seed: options.Seed = 0
) -> None:
    """Retrain the clause segmenter that ships with kerassent."""
    start_tensorflow(for_encoder=True)
    from kerassent.experiments.segmenter_training import train_segmenter
    from kerassent.io.writers import check_output_path, write_atomically

    check_output_path(out, [], suffixes=None)
    trained, scores = train_segmenter(seed)
    with write_atomically(out) as temporary_path:
        trained.save(temporary_path)
    display.show_table(
        ["GUM split", "F1, clauses inside sentences", "F1, sentence ends"],
        ([split, *split_scores.values()] for split, split_scores in scores.items()),
    )
