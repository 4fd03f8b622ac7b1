"""`kerassent vectors`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from kerassent.cli import display, options
from kerassent.runtime import start_tensorflow

if TYPE_CHECKING:
    from kerassent.io.options import ReadOptions


@options.with_read_options
def vectors(
    read_options: ReadOptions,
    file: Annotated[str, Argument(help="Rated texts: a file, or amazon_reviews.")],
    method: Literal["pte", "sswe-h", "sswe-r", "sswe-u"] = "pte",
    out: Annotated[
        Path | None, Option("--out", "--output", "-o", help="Default: <method>.txt")
    ] = None,
    size: Annotated[int, Option(min=1, max=1024)] = 50,
    epochs: Annotated[int, Option(min=1)] = 5,
    seed: options.Seed = 0,
) -> None:
    """Learn sentiment-aware word vectors, into a file that --vectors reads."""
    from kerassent.io.writers import check_output_path

    out = out or Path(f"{method}.txt")
    check_output_path(out, [file], suffixes=None)
    start_tensorflow()
    from kerassent.experiments.sentiment_vectors import learn_vectors, read_reviews

    reviews = read_reviews(file, read_options)
    display.messages.print(f"Learning {method} vectors from {len(reviews):,} texts.")
    learn_vectors(reviews, method, out, size=size, epochs=epochs, seed=seed)
    display.results.print(f"Wrote {out}")
