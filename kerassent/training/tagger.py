"""Training and calibration of the aspect tagger."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerassent.layers.static_vectors import StaticVectors
from kerassent.models.tagger import OUTSIDE, AspectTagger, TaggerLabels, build_tagger
from kerassent.preprocessing.pretrained import PretrainedEncoder
from kerassent.preprocessing.tokenizer import WordTokenizer
from kerassent.preprocessing.vectors import STANDARD_DEVIATION, Vectors
from kerassent.schema.documents import Document
from kerassent.training.calibration import calibrate_logits
from kerassent.training.config import TrainingConfig
from kerassent.training.tagger_data import (
    CategoryMap,
    EncodedPassages,
    TaggerTargets,
    encode_passages,
    encode_targets,
    infer_labels,
    keep_category,
    make_dataset,
)
from kerassent.training.tagger_loss import compute_tagger_loss
from kerassent.training.tagger_predictions import predict_targets
from kerassent.training.trainer import WORD_LAYER_NAME, build_encoder, fit
from kerassent.training.training_data import TrainingData

# The presence threshold refuses this share of the validation data's annotated categories.
_REFUSED_SHARE = 0.09
_MAX_PRESENCE_THRESHOLD = 0.3


class TaggerTrainer(keras.Model):
    """The tagger's graph with its multi-head loss."""

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> tf.Tensor:
        return compute_tagger_loss(x["shapes"], y, y_pred)


def train_tagger(
    data: TrainingData,
    config: TrainingConfig,
    seed: int,
    callbacks: Sequence[keras.callbacks.Callback],
    classifier: keras.Model,
    *,
    finds_aspects: bool = True,
    extra_documents: Sequence[Document] = (),
) -> AspectTagger:
    """Train and calibrate a tagger on the documents of `data`.

    Args:
        classifier: The trained classifier, whose frozen embedding matrix the tagger shares.
        finds_aspects: If False, the tagger only detects categories, and runs no encoder.
        extra_documents: Further training documents, such as a teacher's.
    """
    keras.utils.set_random_seed(seed)
    documents, tokenizer = data.splits.documents, data.vectors.tokenizer
    train = [*documents["train"], *extra_documents]
    labels = infer_labels(train, data.labels)
    passages = encode_passages(tokenizer, [document.text for document in train])
    tuned_ids = np.unique(passages.by_word["pieces"]) if config.trainable_vectors else None
    representation = build_tagger_representation(
        data.vectors, classifier, tuned_ids, finds_aspects=finds_aspects
    )
    tagger = replace(create_tagger(representation, labels, config), finds_aspects=finds_aspects)
    fit_tagger(tagger, passages, encode_targets(train, passages, labels), config, seed, callbacks)
    return calibrate_tagger(tagger, tokenizer, documents["validation"] or train)


def build_tagger_representation(
    vectors: Vectors | PretrainedEncoder,
    classifier: keras.Model | None = None,
    tuned_ids: np.ndarray | None = None,
    *,
    finds_aspects: bool = True,
) -> keras.Layer:
    """Build a tagger's word layer. Static vectors share the matrix of `classifier`, if given."""
    if isinstance(vectors, Vectors):
        table = classifier.get_layer(WORD_LAYER_NAME).table if classifier else vectors.table
        return StaticVectors(table, tuned_ids, name=WORD_LAYER_NAME)
    if finds_aspects or not classifier:
        return build_encoder(vectors)
    matrix = classifier.get_layer(WORD_LAYER_NAME).token_embedding.embeddings.numpy()
    matrix = (matrix - matrix.mean(axis=0)) * STANDARD_DEVIATION / matrix.std()
    return StaticVectors(matrix.astype(np.float16), name=WORD_LAYER_NAME)


def create_tagger(
    representation: keras.Layer, labels: TaggerLabels, config: TrainingConfig
) -> AspectTagger:
    """Build an untrained tagger that reports all its categories."""
    model = build_tagger(
        representation, labels, units=config.units, dropout=config.dropout, **config.options
    )
    return AspectTagger(model, labels, tuple(filter(None, labels.categories)))


def fit_tagger(
    tagger: AspectTagger,
    passages: EncodedPassages,
    targets: TaggerTargets,
    config: TrainingConfig,
    seed: int,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> None:
    """Train `tagger` in place. It keeps its last epoch, since F1 improves after the loss turns.

    A batch has as many words as `config.batch_size` passages of mean length.
    """
    batch_words = math.ceil(config.batch_size * passages.splits[-1] / len(passages))
    dataset = make_dataset(passages, targets, batch_words, seed)
    trainer = TaggerTrainer(tagger.model.input, tagger.model.output)
    fit(trainer, None, None, None, dataset, None, len(passages), config, callbacks)


def calibrate_tagger(
    tagger: AspectTagger,
    tokenizer: WordTokenizer,
    documents: Sequence[Document],
    map_category: CategoryMap = keep_category,
) -> AspectTagger:
    """Fit the polarity temperature, in place, and the presence threshold on `documents`."""
    passages = encode_passages(tokenizer, [document.text for document in documents])
    gold = encode_targets(documents, passages, tagger.labels, map_category)
    predicted = predict_targets(tagger, passages)
    is_term = sum(gold.by_word[head][:, OUTSIDE + 1 :] for head in ("mention_tags", "term_tags"))
    is_labeled = np.any(is_term, axis=1) & gold.by_word["polarity"].any(axis=1)
    if is_labeled.any():
        logits = np.log(predicted.by_word["polarity"][is_labeled].astype(np.float32) + 1e-7)
        targets = gold.by_word["polarity"][is_labeled].astype(np.float32)
        layer = tagger.model.get_layer("polarity")
        calibrate_logits(layer, logits, targets, targets.mean(axis=0), balance=0.0)
    presence = predicted.by_passage["category_presence"][gold.by_passage["category_presence"] > 0]
    threshold = float(np.quantile(presence.astype(float), _REFUSED_SHARE)) if len(presence) else 1.0
    return replace(tagger, presence_threshold=min(threshold, _MAX_PRESENCE_THRESHOLD))
