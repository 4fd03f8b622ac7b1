"""`kerassent distill`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kerassent.api import distillation
from kerassent.cli import display, options
from kerassent.training.config import DEFAULT_VECTORS

if TYPE_CHECKING:
    from kerassent.io.options import ReadOptions


@options.with_read_options
def distill(
    read_options: ReadOptions,
    teacher: Annotated[Path, Argument(help="An export trained on the same data.")],
    data: options.Data,
    extra_sources: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    unlabelled: Annotated[
        list[str] | None, Option(help="Files or data sets of unlabelled text; no aspects needed.")
    ] = None,
    copies: Annotated[int, Option(min=0, help="Perturbed copies of each training example.")] = 3,
    model: options.ModelName = "hierarchical",
    validation: options.Validation = None,
    test: options.Test = None,
    vectors: options.VectorSource = DEFAULT_VECTORS,
    find_aspects: options.FindAspects = False,
    out: options.Out = None,
    seed: options.Seed = 0,
    epochs: options.Epochs = None,
) -> None:
    """Train a fast static-vector student on the data and on a teacher's predictions."""
    with display.show_spinner("Distilling"):
        student = distillation.distill(
            teacher,
            data,
            # In `--unlabelled a b`, b is parsed as a positional argument.
            unlabelled=[*(unlabelled or ()), *(extra_sources or ())] or None,
            copies=copies,
            model=model,
            validation=validation,
            test=test,
            vectors=vectors,
            find_aspects=find_aspects,
            out=out,
            seed=seed,
            epochs=epochs,
            read_options=read_options,
        )
    display.show_training_results(student)
