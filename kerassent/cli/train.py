"""`kerassent train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from kerassent.api import training
from kerassent.cli import display, options
from kerassent.training.config import DEFAULT_VECTORS

if TYPE_CHECKING:
    from kerassent.io.options import ReadOptions


@options.with_read_options
def train(
    read_options: ReadOptions,
    model: Annotated[
        str | None,
        Option(help="An architecture, such as td-lstm. Default: that of --start, or hierarchical."),
    ] = None,
    data: options.Data = "starter",
    validation: options.Validation = None,
    test: options.Test = None,
    vectors: options.VectorSource = DEFAULT_VECTORS,
    encoder: Annotated[
        str | None,
        Option(help="A BERT or RoBERTa to fine-tune instead of --vectors: hub name or directory."),
    ] = None,
    start: Annotated[
        Path | None, Option(help="Fine-tune this export, or 'bundled' or 'multilingual'.")
    ] = None,
    exhaustive: Annotated[
        bool, Option("--exhaustive", help="With --start: an unmarked term is not an aspect.")
    ] = False,
    find_aspects: options.FindAspects = False,
    mirrored: Annotated[
        bool, Option("--mirrored", help="Split each batch across this machine's GPUs.")
    ] = False,
    out: options.Out = None,
    seed: options.Seed = 0,
    recipe: options.RecipeName = "default",
    settings: Annotated[Path | None, Option(help="A search's best.json.")] = None,
    epochs: options.Epochs = None,
    learning_rate: Annotated[float | None, Option(help="The peak learning rate.")] = None,
    dropout: Annotated[float | None, Option(help="The dropout rate.")] = None,
    units: Annotated[int | None, Option(help="The size of each LSTM state.")] = None,
    balance: Annotated[
        float | None,
        Option(min=0, max=1, help="Logit adjustment: favours rare classes and macro-F1."),
    ] = None,
    adversarial: Annotated[
        float | None,
        Option(min=0, max=10, help="The adversarial perturbation's norm. 0 halves the time."),
    ] = None,
    merge: Annotated[
        Literal["concatenate", "sum", "average"] | None,
        Option(help="How td-lstm combines its two states."),
    ] = None,
) -> None:
    """Train a model, score it and export it as a SavedModel."""
    shared_arguments: dict[str, Any] = {
        "model": model,
        "validation": validation,
        "test": test,
        "vectors": vectors,
        "seed": seed,
        "read_options": read_options,
    }
    if model and not (encoder or start or find_aspects or merge) and training.is_baseline(model):
        for split, scores in training.evaluate_baseline(data, **shared_arguments).items():
            display.show_scores(split.title(), scores)
        display.messages.print(f"{model} is a baseline, and is not exported.")
        return
    with display.show_spinner("Training"):
        predictor = training.train(
            data,
            encoder=encoder,
            start=start,
            exhaustive=exhaustive,
            find_aspects=find_aspects,
            mirrored=mirrored,
            out=out,
            recipe=recipe,
            settings=settings,
            epochs=epochs,
            learning_rate=learning_rate,
            dropout=dropout,
            units=units,
            balance=balance,
            adversarial=adversarial,
            merge=merge,
            **shared_arguments,
        )
    display.show_training_results(predictor)
