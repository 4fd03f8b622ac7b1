"""Rebuilding an export's vectors, classifier and tagger, so that they can be trained further."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import keras
import numpy as np

from kerassent.data.general_texts import sample_general_documents
from kerassent.errors import KerassentError
from kerassent.export.checkpoints import assign_weights, get_named_weights
from kerassent.inference.extraction import extract_mentions
from kerassent.inference.saved_model import Export
from kerassent.layers.static_vectors import StaticVectors
from kerassent.models.tagger import AspectTagger, TaggerLabels, restore_tagger
from kerassent.preprocessing.hub import ModelFileError
from kerassent.preprocessing.pretrained import PretrainedEncoder
from kerassent.preprocessing.vectors import Vectors, load_vectors
from kerassent.presets.registry import PRESETS
from kerassent.presets.vectors import load_preset_vectors
from kerassent.schema.documents import Annotation, AnnotationScheme, Document, Span
from kerassent.training.config import TrainingConfig
from kerassent.training.corrections import Corrections
from kerassent.training.tagger import (
    build_tagger_representation,
    calibrate_tagger,
    create_tagger,
    fit_tagger,
)
from kerassent.training.tagger_data import encode_passages, encode_targets
from kerassent.training.trainer import WORD_LAYER_NAME

type WordSource = Vectors | PretrainedEncoder

_POLARITY_WEIGHTS = ("polarity/kernel", "polarity/bias")
_CATEGORY_WEIGHTS = ("categories/kernel", "categories/bias")
_IMITATION_TEXT_COUNT = 3000

log = logging.getLogger(__name__)


def load_start_vectors(start: Export, source: str | None = None) -> WordSource:
    """Load the vectors or the encoder of `start`, from `source` or else by its metadata.

    Raises:
        KerassentError: If they are not found, differ from the export's, or were fine-tuned.
    """
    metadata = start.metadata
    if TrainingConfig.from_settings(metadata.settings).trainable_vectors:
        raise KerassentError(
            f"{start.path} has vectors fine-tuned on its own data, so it cannot be trained further."
        )
    for preset in PRESETS.values():
        if not source and preset.vectors_sha256 == metadata.vectors_sha256:
            return load_preset_vectors(preset)
    source = source or metadata.settings["vectors"]
    try:
        vectors = PretrainedEncoder(source) if metadata.encoder else load_vectors(source)
    except ModelFileError as error:
        raise KerassentError(f"{error.reason} {make_mismatch_error(start)}") from None
    if isinstance(vectors, Vectors) and metadata.vectors_sha256 not in (None, vectors.checksum):
        raise make_mismatch_error(start)
    return vectors


def make_mismatch_error(start: Export) -> KerassentError:
    """Return the error for a `model`, `vectors` or `encoder` that is not that of `start`."""
    metadata = start.metadata
    parameter = "encoder" if metadata.encoder else "vectors"
    return KerassentError(
        f"{start.path} is {metadata.model} over {metadata.settings['vectors']}. `model` and "
        f"`{parameter}` must be those, or a copy with the same values."
    )


def load_classifier_weights(
    model: keras.Model, start: Export, label_mapping: np.ndarray | None
) -> None:
    """Assign the classifier weights of `start` to `model`, through `label_mapping` if given."""
    weights, stored = get_named_weights(model), start.get_named_weights(model)
    # Encoders and format 1 have no checksum, but they store the frozen embedding matrix.
    if not start.metadata.vectors_sha256 and not _compare_frozen_weights(weights, stored):
        raise make_mismatch_error(start)
    assign_weights(weights, _map_polarities(stored, label_mapping), start.path)


def load_tagger(
    start: Export, vectors: WordSource, classifier: keras.Model | None = None
) -> AspectTagger:
    """Rebuild the tagger of a format 2 export, sharing the embedding matrix of `classifier`."""
    assert start.metadata.tagger_heads
    finds_aspects = start.metadata.tagger_heads["finds_aspects"]
    representation = build_tagger_representation(vectors, classifier, finds_aspects=finds_aspects)
    tagger = restore_tagger(representation, start.metadata)
    stored = start.get_named_weights(tagger.model, "tagger")
    assign_weights(get_named_weights(tagger.model), stored, start.path)
    return tagger


def imitate_finder(
    start: Export,
    vectors: WordSource,
    classifier: keras.Model,
    corrections: Corrections,
    config: TrainingConfig,
    seed: int,
) -> AspectTagger:
    """Train a tagger on the `analyze` output of a format 1 export, whose network differs."""
    log.info("The start model has format 1. Training a tagger on its `analyze` output.")
    own_texts = [each.text for split in corrections.documents.values() for each in split]
    general = sample_general_documents("train", own_texts, seed)[:_IMITATION_TEXT_COUNT]
    texts = [each.text for each in corrections.documents["train"] + general]
    annotations: list[list[Annotation]] = [[] for _ in texts]
    for row in extract_mentions(start, texts).mentions.to_pylist():
        span = Span(row["start"], row["end"]) if row["aspect"] else None
        annotations[row["review"]].append(
            Annotation(span, (), row["category"] or "", row["polarity"])
        )
    scheme = AnnotationScheme("all", categories=True)
    documents = [
        Document(text, tuple(each), scheme) for text, each in zip(texts, annotations, strict=True)
    ]
    categories = tuple(start.metadata.found_categories) or ("",)
    labels = TaggerLabels(tuple(start.metadata.labels), categories, ("",))
    tagger = create_tagger(build_tagger_representation(vectors, classifier), labels, config)
    passages = encode_passages(vectors.tokenizer, texts)
    fit_tagger(tagger, passages, encode_targets(documents, passages, labels), config, seed)
    return calibrate_tagger(tagger, vectors.tokenizer, documents)


def extend_tagger(
    tagger: AspectTagger, corrections: Corrections, config: TrainingConfig
) -> AspectTagger:
    """Return a copy of `tagger` with the labels of `corrections`, and with its new categories."""
    categories = _append_new(tagger.labels.categories, corrections.categories)
    labels = replace(tagger.labels, polarities=tuple(corrections.labels), categories=categories)
    representation = tagger.model.get_layer(WORD_LAYER_NAME)
    if isinstance(representation, StaticVectors):  # adversarial training needs an unshared layer
        representation = StaticVectors(representation.table, name=WORD_LAYER_NAME)
    model = create_tagger(representation, labels, config).model
    weights, old_weights = (
        get_named_weights(each, trainable_only=True) for each in (model, tagger.model)
    )
    values = {name: weight.numpy() for name, weight in old_weights.items()}
    for name in _CATEGORY_WEIGHTS:  # a new category starts at the initial bias, on every word
        extended = weights[name].numpy() * name.endswith("bias")
        extended[..., : len(tagger.labels.categories)] = values[name]
        values[name] = extended
    for name, value in _map_polarities(values, corrections.label_mapping).items():
        weights[name].assign(value)
    reported = _append_new(tagger.reported_categories, corrections.categories)
    return replace(tagger, model=model, labels=labels, reported_categories=reported)


def _append_new(names: Sequence[str], additions: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*names, *additions]))


def _map_polarities(
    values: dict[str, np.ndarray], mapping: np.ndarray | None
) -> dict[str, np.ndarray]:
    if mapping is None:
        return values
    return values | {name: values[name] @ mapping for name in _POLARITY_WEIGHTS}


def _compare_frozen_weights(
    weights: Mapping[str, keras.Variable], stored_weights: Mapping[str, np.ndarray]
) -> bool:
    """Return whether each non-trainable weight equals the stored one, up to float16 rounding."""
    return all(
        name in stored_weights
        and stored_weights[name].shape == tuple(weight.shape)
        and np.allclose(stored_weights[name], weight.numpy(), rtol=2e-3, atol=1e-4)
        for name, weight in weights.items()
        if not weight.trainable
    )
