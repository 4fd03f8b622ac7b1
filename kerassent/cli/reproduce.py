"""`kerassent reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kerassent.cli import display, options
from kerassent.experiments.papers import TABLES
from kerassent.runtime import get_recurrent_thread_count, start_tensorflow
from kerassent.training.config import DEFAULT_VECTORS


def reproduce(
    table: Annotated[
        list[str] | None, Option(help=f"Run only this table: {', '.join(TABLES)}.")
    ] = None,
    model: Annotated[list[str] | None, Option(help="Run only this model's rows.")] = None,
    seeds: Annotated[int, Option(min=1)] = 3,
    recipe: options.RecipeName = "default",
    vectors: options.VectorSource = DEFAULT_VECTORS,
    epochs: options.Epochs = None,
    out: Annotated[Path, Option(help="Directory for cached runs and the tables.")] = Path(
        "reproduction"
    ),
) -> None:
    """Rebuild both papers' tables, as Markdown with plots. Finished runs are not repeated."""
    start_tensorflow(threads_per_op=get_recurrent_thread_count())
    from kerassent.experiments.reproduction import Reproduction

    reproduction = Reproduction(out, recipe, vectors, epochs, seed_count=seeds)
    reproduction.run_pending(table or (), model or ())
    print(reproduction.write_tables())
    display.messages.print(f"Wrote {reproduction.tables_path} and its plots.")
