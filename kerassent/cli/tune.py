"""`kerassent tune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from kerassent.api import tuning
from kerassent.cli import display, options
from kerassent.training.config import DEFAULT_VECTORS

if TYPE_CHECKING:
    from kerassent.io.options import ReadOptions


@options.with_read_options
def tune(
    read_options: ReadOptions,
    model: options.ModelName = "hierarchical",
    data: options.Data = "starter",
    validation: options.Validation = None,
    test: options.Test = None,
    vectors: options.VectorSource = DEFAULT_VECTORS,
    out: options.Out = None,
    seed: options.Seed = 0,
    epochs: options.Epochs = None,
    method: Literal["bayesian", "random", "hyperband"] = "bayesian",
    max_trials: Annotated[int, Option(min=1, help="Includes the trials of earlier runs.")] = 20,
    space: Annotated[Path | None, Option(help="A TOML file of ranges to search.")] = None,
) -> None:
    """Search learning rate, dropout and hidden size, and export the best model."""
    with display.show_spinner("Searching"):
        result = tuning.tune(
            data,
            model=model,
            validation=validation,
            test=test,
            vectors=vectors,
            out=out,
            seed=seed,
            epochs=epochs,
            method=method,
            max_trials=max_trials,
            space=space,
            read_options=read_options,
        )
    if result:
        display.show_table(["trial", *result.trials[0]._fields[1:]], result.trials)
        display.show_training_results(result.predictor)
