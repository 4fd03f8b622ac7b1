"""`kerassent suggest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kerassent.api import suggestions
from kerassent.cli import display, options
from kerassent.presets.registry import BUNDLED

if TYPE_CHECKING:
    from kerassent.io.options import ReadOptions


@options.with_file_options
def suggest(
    read_options: ReadOptions,
    file: Annotated[Path, Argument(help="A table of reviews, or a text file with one per line.")],
    output: Annotated[
        Path, Option("--output", "-o", help=".xlsx has drop-downs; also .csv, .jsonl and more.")
    ],
    count: Annotated[int, Option("--count", "-n", min=1, help="The number of rows.")] = 100,
    model: Annotated[str, Option(help="A preset, or an export that finds aspects.")] = BUNDLED,
    text_column: Annotated[str | None, Option(help="Default: detected.")] = None,
    vectors: Annotated[
        str | None, Option(help="The model's vectors or encoder, if they are local files.")
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Write the terms that are most worth checking, prefilled, as data for `train --start`."""
    with display.show_spinner("Selecting"):
        sheet = suggestions.suggest(
            file,
            count,
            model=model,
            output=output,
            vectors=vectors,
            seed=seed,
            text_column=text_column,
            read_options=read_options,
        )
    display.messages.print(
        f"Wrote {len(sheet):,} rows to {output}. Check each label, then run:\n"
        f"kerassent train --data {output} --start {model}"
    )
