"""`kerassent.distill`."""

import logging
import os
from pathlib import Path
from typing import Unpack

from kerassent.api.loading import ModelSource, resolve_predictor
from kerassent.api.read_keywords import ReadKeywords, make_read_options
from kerassent.api.training import (
    check_architecture,
    get_base_directory,
    load_training_splits,
)
from kerassent.api.types import Callbacks, Data, PathLike, TrainedPredictor
from kerassent.errors import KerassentError
from kerassent.runtime import get_recurrent_thread_count, start_tensorflow
from kerassent.training.config import DEFAULT_VECTORS

log = logging.getLogger(__name__)


def distill(
    teacher: ModelSource,
    data: Data,
    *,
    unlabelled: Data | None = None,
    copies: int = 3,
    model: str = "hierarchical",
    validation: Data | None = None,
    test: Data | None = None,
    vectors: PathLike = DEFAULT_VECTORS,
    find_aspects: bool = False,
    out: PathLike | None = None,
    seed: int = 0,
    epochs: int | None = None,
    callbacks: Callbacks = (),
    **read_keywords: Unpack[ReadKeywords],
) -> TrainedPredictor:
    """Train and export a static-vector student on labelled data and a teacher's predictions.

    Args:
        teacher: A `Predictor` or an export, with the same labels as `data`.
        data: The labelled data, as in `train`.
        unlabelled: One or more DataFrames, files or data sets' names. They need no aspects.
        copies: The number of perturbed copies of each training example.
        model: The student's architecture.
        validation: As in `train`.
        test: As in `train`.
        vectors: The student's static vectors, as in `train`.
        find_aspects: Also train a tagger on `data`.
        out: The export's base directory. Default: `saved_models/<model>`.
        seed: As in `train`.
        epochs: The maximum number of epochs.
        callbacks: Keras callbacks for the student's training.
        **read_keywords: As in `train`.

    Returns:
        The student's `Predictor`, as from `train`.

    Example:
        >>> teacher = kerassent.train(frame, encoder="intfloat/e5-small-v2", out="teacher")
        >>> student = kerassent.distill(teacher, frame, unlabelled="reviews.txt", out="student")
    """
    read_options = make_read_options(read_keywords)
    if copies < 0:
        raise KerassentError(f"`copies` must be at least 0; got {copies}.")
    start_tensorflow(threads_per_op=get_recurrent_thread_count(), for_encoder=True)
    from kerassent.data.datasets import list_sources
    from kerassent.distillation.teacher_labels import generate_teacher_labels
    from kerassent.distillation.unlabeled_data import read_unlabelled
    from kerassent.preprocessing.vectors import load_vectors
    from kerassent.training import runs
    from kerassent.training.recipes import configure_student
    from kerassent.training.training_data import prepare

    check_architecture(model)
    splits = load_training_splits(data, validation, test, read_options)
    predictor = resolve_predictor(teacher)
    sources = [] if unlabelled is None else list_sources(unlabelled)
    examples = [row for source in sources for row in read_unlabelled(source, read_options)]
    distillation = generate_teacher_labels(predictor, splits, examples, copies)
    log.info("The student has %s additional examples.", f"{len(distillation.examples):,}")
    word_vectors = load_vectors(os.fspath(vectors), splits.train + distillation.examples)
    training_data = prepare(splits, word_vectors, distillation)
    provenance = {
        "teacher": {name: predictor.record[name] for name in ("model", "data", "settings")},
        "unlabelled": [
            Path(source).name if isinstance(source, str | os.PathLike) else "DataFrame"
            for source in sources
        ],
    }
    run = runs.run_network(
        model,
        training_data,
        training_data.resolve_config(configure_student, model, epochs=epochs),
        seed,
        get_base_directory(out, model),
        callbacks,
        provenance,
        tagger_config=runs.resolve_tagger_config(training_data) if find_aspects else None,
        verbose=True,
    )
    return runs.TrainedPredictor(run)
