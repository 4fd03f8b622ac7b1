"""One training run, from preprocessed data to an evaluated export."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from kerassent.evaluation.changes import Change
from kerassent.evaluation.evaluator import Evaluation, evaluate
from kerassent.export import signatures
from kerassent.inference.predictor import Predictor
from kerassent.preprocessing.pretrained import PretrainedEncoder
from kerassent.schema.documents import Document
from kerassent.schema.metadata import ExportMetadata
from kerassent.training.callbacks import Epoch, EpochLogger
from kerassent.training.classifier import train_classifier
from kerassent.training.config import TrainingConfig
from kerassent.training.exporting import publish_export
from kerassent.training.recipes import (
    Recipe,
    configure_category_detector,
    configure_tagger,
    resolve_config,
)
from kerassent.training.tagger import train_tagger
from kerassent.training.training_data import TrainingData, make_recipe_context

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    path: Path
    results: dict[str, Evaluation]  # by held-out split
    history: list[Epoch]
    changes: dict[str, dict[str, Change]] = field(default_factory=dict)  # by data, then metric


class TrainedPredictor(Predictor):
    """The `Predictor` of a new export, with the results of the run that created it.

    Attributes:
        results: The export's `Evaluation` on "validation" and "test", where there is such data.
        history: The loss and validation scores in each epoch.
        changes: After a warm start, the scores before and after it, by data and by metric.
    """

    def __init__(self, run: Run) -> None:
        super().__init__(run.path)
        self.results, self.history, self.changes = run.results, run.history, run.changes


def run_network(
    name: str,
    data: TrainingData,
    config: TrainingConfig,
    seed: int,
    base_directory: Path,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    provenance: dict[str, Any] | None = None,
    *,
    tagger_config: TrainingConfig | None = None,
    tagger_documents: Sequence[Document] = (),
    detect_categories: bool = True,
    strategy: tf.distribute.Strategy | None = None,
    verbose: bool = False,
) -> Run:
    """Train a classifier, export it as a new version, and evaluate the export.

    Args:
        name: The name of a registered architecture.
        data: The preprocessed data, from `kerassent.training.training_data.prepare`.
        config: The classifier's hyperparameters.
        seed: The seed for initialization, dropout and shuffling.
        base_directory: The directory that holds the numbered versions.
        callbacks: Keras callbacks for the classifier's training.
        provenance: Additional entries for the export's metadata.
        tagger_config: If given, an aspect tagger is also trained and exported.
        tagger_documents: Further documents for the tagger, such as a teacher's labels.
        detect_categories: If the data has categories and there is no `tagger_config`, train a
            small tagger so that the export refuses a category that a text does not mention.
        strategy: A `tf.distribute` strategy to train under.
        verbose: Whether to log each epoch to the `kerassent` logger.

    Returns:
        The new version's path, its evaluation on each held-out split, and the training history.

    Example:
        >>> strategy = tf.distribute.MirroredStrategy()
        >>> run_network("td-lstm", data, TrainingConfig(), 0, Path("mine"), strategy=strategy)
    """
    base_directory.mkdir(parents=True, exist_ok=True)  # fail before training if not writable
    tagger = None
    with strategy.scope() if strategy else nullcontext():
        callbacks = [EpochLogger(), *callbacks] if verbose else callbacks
        trained = train_classifier(name, data, config, seed, callbacks)
        finds_aspects = tagger_config is not None
        if not finds_aspects and detect_categories and data.preprocessor.categories:
            tagger_config = resolve_tagger_config(data, configure_category_detector)
            log.info("Training the category detector.")
        if tagger_config:
            tagger = train_tagger(
                data,
                tagger_config,
                seed,
                [EpochLogger("Tagger, epoch")] if verbose and finds_aspects else [],
                trained.model,
                finds_aspects=finds_aspects,
                extra_documents=tagger_documents,
            )
    splits, vectors = data.splits, data.vectors
    metadata = ExportMetadata(
        model=name,
        labels=data.labels,
        settings=asdict(config)
        | {"seed": seed, "vectors": vectors.name, "by_sentence": data.preprocessor.by_sentence},
        encoder=isinstance(vectors, PretrainedEncoder),
        vectors_sha256=None if isinstance(vectors, PretrainedEncoder) else vectors.checksum,
        data=splits.name,
        examples={split: len(getattr(splits, split)) for split in ("train", "validation", "test")},
        categories=list(data.preprocessor.categories),
        tagger_settings=asdict(tagger_config) if tagger_config else None,
        best_epoch=trained.best.number,
        provenance=provenance or {},
        **(tagger.get_metadata() if tagger else {}),
    )
    path, results = publish_export(
        base_directory,
        lambda path: signatures.save(trained.model, data.preprocessor, data.labels, path, tagger),
        metadata,
        lambda predictor: {
            split: evaluate(predictor, splits.get_examples(split), splits.documents[split])
            for split in splits.held_out
        },
    )
    return Run(path, results, trained.history)


def resolve_tagger_config(data: TrainingData, recipe: Recipe = configure_tagger) -> TrainingConfig:
    """Return the `tagger_config` that `recipe` gives for `data`."""
    text_count = len({example.text for example in data.splits.get_examples("train")})
    return resolve_config(recipe, make_recipe_context(data.vectors, text_count))
