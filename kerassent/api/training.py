"""`kerassent.train`, and the steps that it shares with tuning and distillation.

Modules that import TensorFlow are imported inside functions, after it has been configured.
"""

import inspect
import json
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from kerassent.api.loading import ModelSource, resolve_single_export
from kerassent.api.read_keywords import ReadKeywords, make_read_options
from kerassent.api.types import Callbacks, Data, PathLike, Scores, TrainedPredictor
from kerassent.errors import KerassentError, make_choice_error
from kerassent.export.versions import find_version, read_metadata
from kerassent.runtime import get_recurrent_thread_count, set_graph_option, start_tensorflow
from kerassent.training.config import DEFAULT_VECTORS

if TYPE_CHECKING:
    from kerassent.data.datasets import Splits
    from kerassent.inference.predictor import Predictor
    from kerassent.io.options import ReadOptions
    from kerassent.training.training_data import TrainingData


DEFAULT_MODEL = "hierarchical"
_SEARCHED_SETTINGS = ("learning_rate", "dropout", "units", "epochs")

log = logging.getLogger(__name__)


def train(
    data: Data = "starter",
    *,
    model: str | None = None,
    validation: Data | None = None,
    test: Data | None = None,
    vectors: PathLike = DEFAULT_VECTORS,
    encoder: PathLike | None = None,
    start: ModelSource | None = None,
    exhaustive: bool = False,
    find_aspects: bool = False,
    mirrored: bool = False,
    out: PathLike | None = None,
    seed: int = 0,
    recipe: Literal["default", "paper"] = "default",
    settings: PathLike | Mapping[str, Any] | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    dropout: float | None = None,
    units: int | None = None,
    balance: float | None = None,
    adversarial: float | None = None,
    merge: Literal["concatenate", "sum", "average"] | None = None,
    callbacks: Callbacks = (),
    **read_keywords: Unpack[ReadKeywords],
) -> TrainedPredictor:
    """Train a model, export it as a new SavedModel version, and evaluate the export.

    Args:
        data: A DataFrame, a file, a data set's name, or a list of those, which are pooled.
        model: A built-in or registered architecture. Default: that of `start`, or "hierarchical".
        validation: Data for early stopping. Default: the data set's own, or a tenth of `data`.
        test: Data to report scores on. Default: the data set's test split, if any.
        vectors: A hub name, a model directory, a GloVe or word2vec file, or "random".
        encoder: A BERT or RoBERTa model to fine-tune instead of `vectors`.
        start: A `Predictor`, an export or a preset's name, to fine-tune. Its labels, categories,
            tagger and vectors are kept, and with little `data` every row is trained on.
        exhaustive: With `start`, learn every term that `data` does not mark as no aspect.
        find_aspects: Also train a tagger, which `Predictor.analyze` needs to extract aspects.
        mirrored: Train under `tf.distribute.MirroredStrategy`.
        out: The export's base directory. Default: `saved_models/<model>`.
        seed: The seed for initialization, dropout and shuffling, but not for the data split.
        recipe: The source of the default hyperparameters.
        settings: A search's `best.json`, or its content. Explicit arguments take precedence.
        epochs: The maximum number of epochs.
        learning_rate: The peak learning rate.
        dropout: The dropout rate.
        units: The size of each LSTM state.
        balance: The strength of logit adjustment, from 0 to 1. It favours rare classes.
        adversarial: The norm of the adversarial perturbation; 0 disables adversarial training.
        merge: How `td-lstm` combines its two states.
        callbacks: Keras callbacks for the classifier's training.
        **read_keywords: `read_options`, or single options such as `text_column` and `encoding`.

    Returns:
        The new export's `Predictor`, which also has the run's `results`, `history` and `changes`.

    Raises:
        KerassentError: If the data or the arguments are invalid, or if training diverges.

    Example:
        >>> model = kerassent.train(frame, epochs=4, out="saved_models/mine")
        >>> model.predict("The battery died.", "battery").polarity
        'negative'
    """
    read_options = make_read_options(read_keywords)
    if start and recipe != "default":
        raise KerassentError("`start` cannot be combined with `recipe`.")
    if encoder and (vectors != DEFAULT_VECTORS or recipe != "default"):
        raise KerassentError("`encoder` cannot be combined with `vectors` or `recipe`.")
    arguments = {
        "learning_rate": learning_rate,
        "dropout": dropout,
        "units": units,
        "epochs": epochs,
        "balance": balance,
        "adversarial": adversarial,
        "options": {"merge": merge} if merge else None,
    }
    overrides = _read_settings(settings) if settings else {}
    overrides |= {name: value for name, value in arguments.items() if value is not None}
    configure_runtime(for_encoder=bool(encoder) or _has_encoder(start))
    import tensorflow as tf

    from kerassent.training import recipes, runs

    strategy = tf.distribute.MirroredStrategy() if mirrored else None
    if start:
        from kerassent.data.datasets import is_named_data
        from kerassent.training.corrections import MIN_HOLD_OUT_EXAMPLES, prepare_corrections
        from kerassent.training.warm_start import load_start_vectors
        from kerassent.training.warm_start_run import run_warm_start

        splits = load_training_splits(data, validation, test, read_options, hold_out=False)
        predictor = resolve_single_export(start)
        model = _resolve_start_model(predictor, model, overrides, has_encoder=bool(encoder))
        source = encoder or (vectors if vectors != DEFAULT_VECTORS else None)
        exhaustive_splits = [
            split
            for split, given in {"train": data, "validation": validation, "test": test}.items()
            if exhaustive or is_named_data(data if given is None else given)
        ]
        # On little data, optimizing each graph takes longer than running it.
        with set_graph_option("disable_meta_optimizer", len(splits.train) < MIN_HOLD_OUT_EXAMPLES):
            run = run_warm_start(
                predictor,
                load_start_vectors(predictor.export, os.fspath(source) if source else None),
                prepare_corrections(splits, predictor, exhaustive_splits),
                get_base_directory(out, model),
                overrides=overrides,
                seed=seed,
                find_aspects=find_aspects,
                callbacks=callbacks,
                strategy=strategy,
            )
        return runs.TrainedPredictor(run)
    model = model or DEFAULT_MODEL
    check_architecture(model, has_encoder=bool(encoder))
    _check_merge(model, overrides)
    splits = load_training_splits(data, validation, test, read_options)
    training_data = prepare_training_data(splits, vectors, encoder)
    run = runs.run_network(
        model,
        training_data,
        training_data.resolve_config(recipes.get_recipe(recipe), model, **overrides),
        seed,
        get_base_directory(out, model),
        callbacks,
        tagger_config=runs.resolve_tagger_config(training_data) if find_aspects else None,
        strategy=strategy,
        verbose=True,
    )
    return runs.TrainedPredictor(run)


def evaluate_baseline(
    data: Data = "starter",
    *,
    model: str,
    validation: Data | None = None,
    test: Data | None = None,
    vectors: PathLike = DEFAULT_VECTORS,
    seed: int = 0,
    **read_keywords: Unpack[ReadKeywords],
) -> dict[str, Scores]:
    """Train and score one of the papers' feature or tree baselines, which have no export.

    Args:
        data: As in `train`.
        model: The baseline's name, such as "majority" or "svm-dep".
        validation: As in `train`.
        test: As in `train`.
        vectors: As in `train`.
        seed: As in `train`.
        **read_keywords: As in `train`.

    Returns:
        The scores on "validation", and on "test" if there is test data.

    Example:
        >>> kerassent.evaluate_baseline("twitter", model="majority")["test"]["accuracy"]
        0.5
    """
    read_options = make_read_options(read_keywords)
    configure_runtime()
    from kerassent.experiments.baselines.registry import BASELINES, run_baseline

    if model not in BASELINES:
        raise make_choice_error("baseline", model, BASELINES)
    splits = load_training_splits(data, validation, test, read_options)
    return run_baseline(model, prepare_training_data(splits, vectors), seed)


def is_baseline(model: str) -> bool:
    """Return whether `model` names a baseline. This starts TensorFlow for static vectors."""
    configure_runtime()
    from kerassent.experiments.baselines.registry import BASELINES

    return model in BASELINES


def configure_runtime(*, for_encoder: bool = False) -> None:
    """Start TensorFlow with the thread count for training, unless it is already running."""
    thread_count = None if for_encoder else get_recurrent_thread_count()
    start_tensorflow(threads_per_op=thread_count, for_encoder=for_encoder)


def check_architecture(model: str, *, has_encoder: bool = False) -> None:
    """Raise unless `model` is an architecture that can be trained and exported."""
    from kerassent.experiments.baselines.registry import BASELINES
    from kerassent.models.registry import ARCHITECTURES, get_architecture

    if model in BASELINES:
        raise KerassentError(
            f"{model} is a baseline: it has no export, and supports no tuning, distillation, "
            "`encoder`, `start` or `find_aspects`. Score it with kerassent.evaluate_baseline() "
            "or `kerassent train`."
        )
    if model not in ARCHITECTURES:
        raise make_choice_error("model", model, [*ARCHITECTURES, *BASELINES])
    if get_architecture(model).requires_encoder and not has_encoder:
        raise KerassentError(f"{model} requires an encoder. Train it with `encoder`.")


def get_base_directory(out: PathLike | None, model: str) -> Path:
    return Path(out) if out else Path("saved_models", model)


def load_training_splits(
    data: Data,
    validation: Data | None,
    test: Data | None,
    read_options: ReadOptions,
    *,
    hold_out: bool = True,
) -> Splits:
    """Load the splits, and log their sizes."""
    from kerassent.data.datasets import load_splits

    splits = load_splits(
        data, validation=validation, test=test, read_options=read_options, hold_out=hold_out
    )
    examples_by_split = {"training": splits.train} | splits.held_out
    sizes = ", ".join(f"{len(rows):,} {split}" for split, rows in examples_by_split.items() if rows)
    log.info("Data: %s; %s examples.", splits.name, sizes or "no labelled")
    return splits


def prepare_training_data(
    splits: Splits, vectors: PathLike, encoder: PathLike | None = None
) -> TrainingData:
    """Load `encoder` if it is given, or else `vectors`, and preprocess `splits` for it."""
    from kerassent.preprocessing.pretrained import PretrainedEncoder
    from kerassent.preprocessing.vectors import load_vectors
    from kerassent.training.training_data import prepare

    if encoder:
        return prepare(splits, PretrainedEncoder(os.fspath(encoder)))
    return prepare(splits, load_vectors(os.fspath(vectors), splits.train))


def _has_encoder(start: ModelSource | None) -> bool:
    """Return whether `start` is the path of an export over an encoder, without loading it."""
    is_path = isinstance(start, str | os.PathLike) and Path(start).exists()
    return is_path and read_metadata(find_version(Path(start))).encoder  # type: ignore[arg-type]


def _check_merge(model: str, overrides: Mapping[str, Any]) -> None:
    from kerassent.models.registry import get_architecture

    parameters = inspect.signature(get_architecture(model).builder).parameters
    if "options" in overrides and "merge" not in parameters:
        raise KerassentError(f"`merge` does not apply to {model}; it is an option of td-lstm.")


def _resolve_start_model(
    start: Predictor, model: str | None, overrides: Mapping[str, Any], *, has_encoder: bool
) -> str:
    """Return the name for the default `out`, after checking the arguments against `start`."""
    from kerassent.training.warm_start import make_mismatch_error

    metadata = start.export.metadata
    name = metadata.model if metadata.has_classifier else DEFAULT_MODEL
    if model not in (None, name, metadata.model) or (has_encoder and not metadata.encoder):
        raise make_mismatch_error(start.export)
    _check_merge(name, overrides)
    if overrides.get("units") not in (None, units := metadata.settings["units"]):
        raise KerassentError(f"`units` must be {units}, as in `start`; got {overrides['units']}.")
    if "balance" in overrides and not metadata.has_classifier:
        raise KerassentError("`balance` applies to a classifier, and `start` is a tagger alone.")
    return name


def _read_settings(source: PathLike | Mapping[str, Any]) -> dict[str, Any]:
    try:
        if isinstance(source, Mapping):
            stored = source
        else:
            stored = json.loads(Path(source).read_text("utf-8-sig"))
        settings = {name: stored[name] for name in _SEARCHED_SETTINGS}
        if not all(isinstance(value, int | float) for value in settings.values()):
            raise TypeError
    except ValueError, KeyError, TypeError:
        raise KerassentError(
            f"`settings` {source}: expected JSON with numeric {', '.join(_SEARCHED_SETTINGS)}."
        ) from None
    return settings
