"""Classifier data, preprocessed once for any number of training runs."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kerassent.data.datasets import Splits
from kerassent.evaluation.metrics import get_gold_labels
from kerassent.preprocessing.pipeline import EncodedExamples, check_scorable, encode_examples
from kerassent.preprocessing.preprocessor import SENTENCE_WORDS, Preprocessor, RowError
from kerassent.preprocessing.pretrained import PretrainedEncoder
from kerassent.preprocessing.vectors import Vectors
from kerassent.schema.examples import NO_OFFSET, Example
from kerassent.training.config import DEFAULT_VECTORS_SHA256, TrainingConfig
from kerassent.training.recipes import Recipe, RecipeContext, resolve_config

# If this fraction of aspects is absent from their texts, they are categories and not typos.
_MIN_CATEGORY_FRACTION = 0.1

log = logging.getLogger(__name__)


class DistillationData(NamedTuple):
    examples: list[Example]  # in addition to the training split
    targets: np.ndarray  # probabilities for the training split, followed by those for `examples`


@dataclass(frozen=True)
class TrainingData:
    splits: Splits
    labels: list[str]
    vectors: Vectors | PretrainedEncoder
    preprocessor: Preprocessor
    encoded: EncodedExamples
    train_rows: np.ndarray  # (examples, views) row indices into `encoded`
    train_targets: np.ndarray  # (examples, labels) probabilities
    validation_rows: np.ndarray
    validation_targets: np.ndarray

    @property
    def class_priors(self) -> np.ndarray:
        return self.train_targets.mean(axis=0)

    def resolve_config(
        self, recipe: Recipe, architecture: str = "hierarchical", **overrides: Any
    ) -> TrainingConfig:
        """Apply `recipe` to this data, then apply each of `overrides` that is not None."""
        context = make_recipe_context(self.vectors, len(self.train_rows))
        return resolve_config(recipe, replace(context, architecture=architecture), **overrides)


def make_recipe_context(vectors: Vectors | PretrainedEncoder, example_count: int) -> RecipeContext:
    """Describe a run on `example_count` examples over `vectors`."""
    if isinstance(vectors, PretrainedEncoder):
        return RecipeContext(example_count=example_count, encoder_size=vectors.size)
    return RecipeContext(
        example_count=example_count,
        has_default_vectors=vectors.checksum == DEFAULT_VECTORS_SHA256,
        has_random_vectors=vectors.is_random,
    )


def prepare(
    splits: Splits,
    vectors: Vectors | PretrainedEncoder,
    distillation: DistillationData | None = None,
    *,
    labels: list[str] | None = None,
    known_categories: Iterable[str] = (),
    by_sentence: bool | None = None,
) -> TrainingData:
    """Preprocess the training and validation splits.

    Args:
        splits: The labelled examples.
        vectors: The static vectors or the encoder, which supply the tokenizer.
        distillation: Additional examples, and soft targets that replace the training labels.
        labels: The model's labels. Default: those of `splits`.
        known_categories: Categories that the model accepts, in addition to those of `splits`.
        by_sentence: As in `Preprocessor`. Default: whether the labelled texts are short.

    Returns:
        The encoded examples with their targets.

    Raises:
        KerassentError: If a labelled row cannot be scored, or only the test split has a label.

    Example:
        >>> splits = load_splits("reviews.csv")
        >>> data = prepare(splits, load_vectors("random", splits.train))
    """
    labels, validation_count = labels or splits.labels, len(splits.validation)
    get_gold_labels(splits.test, labels)
    labeled = splits.validation + splits.train
    train_examples = splits.train + (distillation.examples if distillation else [])
    views, train_rows = _make_aspect_views(train_examples)
    all_examples = splits.validation + train_examples + views

    categories = {example.category for example in labeled}.union(known_categories) - {""}
    # A model trained on single sentences is inaccurate on whole reviews, so it reads a sentence.
    if by_sentence is None:
        word_counts = [len(row.text.split()) for row in labeled] or [0]
        by_sentence = bool(np.quantile(word_counts, 0.95) <= SENTENCE_WORDS)
    make_preprocessor = partial(Preprocessor, vectors.tokenizer, by_sentence=by_sentence)
    preprocessor = make_preprocessor(sorted(categories))
    encoded = encode_examples(preprocessor, all_examples)
    absent = [
        example.aspect
        for example, error in zip(labeled, encoded.errors, strict=False)
        if error == RowError.ABSENT.value and not example.category
    ]
    if absent and len(absent) >= _MIN_CATEGORY_FRACTION * len(labeled):
        log.info("%d aspects are not in their texts, so they are read as categories.", len(absent))
        preprocessor = make_preprocessor(sorted(categories | set(absent)))
        encoded = encode_examples(preprocessor, all_examples)
    check_scorable(labeled, encoded.errors[: len(labeled)])

    one_hot = np.eye(len(labels), dtype=np.float32)[[labels.index(row.label) for row in labeled]]
    train_targets = distillation.targets if distillation else one_hot[validation_count:]
    is_scorable = np.array(encoded.errors[validation_count:][: len(train_examples)]) == ""
    return TrainingData(
        splits=splits,
        labels=labels,
        vectors=vectors,
        preprocessor=preprocessor,
        encoded=encoded,
        train_rows=validation_count + train_rows[is_scorable],
        train_targets=train_targets.astype(np.float32)[is_scorable],
        validation_rows=np.arange(validation_count)[:, None],
        validation_targets=one_hot[:validation_count],
    )


def _make_aspect_views(examples: list[Example]) -> tuple[list[Example], np.ndarray]:
    """Make term-only and category-only copies, so that a model accepts either input.

    Also returns six indices into `examples + copies` per example, which are sampled uniformly:
    two of the term-only copy, one of the category-only copy and three of the example itself.
    """
    views: list[Example] = []
    indices = np.repeat(np.arange(len(examples))[:, None], 6, axis=1)
    for index, example in enumerate(examples):
        if example.category and example.has_term:
            indices[index, :3] = len(examples) + len(views) + np.array([0, 0, 1])
            views.append(replace(example, category=""))
            views.append(replace(example, aspect="", start=NO_OFFSET, end=NO_OFFSET))
    return views, indices
