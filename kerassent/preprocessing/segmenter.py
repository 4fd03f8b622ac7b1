"""The discourse segmenter: a small convolutional network that tags clause boundaries."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerassent.preprocessing.tokenizer import Words

INSIDE, CLAUSE_START, SENTENCE_START = range(3)
WEIGHTS_PATH = Path(__file__).with_name("segmenter.npz")

_CHANNELS = 64
_DILATIONS = (1, 2, 4, 1, 8, 1)
_SUFFIX_BUCKETS = 1024
_MAX_INSIDE_PROBABILITY = 0.6  # below this P(INSIDE), a word starts a clause
_INPUTS = ("word", "suffix", "shape", "row_ids")


@keras.saving.register_keras_serializable("kerassent")
class DilatedContext(keras.layers.Layer):
    """Concatenates each word's vector with those at ±`distance` in the same text."""

    def __init__(self, distance: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.distance = distance

    def call(self, vectors: tf.Tensor, row_ids: tf.Tensor) -> tf.Tensor:
        indices = tf.range(tf.size(row_ids))[:, None] + [-self.distance, 0, self.distance]
        padded_ids = tf.pad(row_ids, [[self.distance] * 2], constant_values=-1)
        same_text = tf.gather(padded_ids, indices + self.distance) == row_ids[:, None]
        joined = tf.gather(tf.pad(vectors, [[1, 0], [0, 0]]), tf.where(same_text, indices + 1, 0))
        return tf.reshape(joined, [-1, 3 * vectors.shape[1]])

    def compute_output_spec(self, vectors: Any, row_ids: Any) -> Any:
        return keras.KerasTensor((None, 3 * vectors.shape[1]))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"distance": self.distance}


def _build_network(vocabulary_size: int) -> keras.Model:
    """Build the network. Its batch axis is the concatenated words of all texts, unpadded."""
    inputs = {name: keras.Input((), dtype="int32", name=name) for name in _INPUTS}
    sizes = {"word": vocabulary_size, "suffix": _SUFFIX_BUCKETS, "shape": 4}
    vectors = keras.layers.Add()(
        [
            keras.layers.Embedding(size, _CHANNELS, name=f"{name}_embedding")(inputs[name])
            for name, size in sizes.items()
        ]
    )
    vectors = keras.layers.Dropout(0.15)(vectors)
    for level, distance in enumerate(_DILATIONS):
        context = DilatedContext(distance)(vectors, inputs["row_ids"])
        vectors += keras.layers.Dense(_CHANNELS, activation="relu", name=f"block_{level}")(context)
    return keras.Model(inputs, keras.layers.Dense(3, name="boundaries")(vectors), name="segmenter")


def _hash_forms(forms: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(forms, 2**62)


class Segmenter:
    def __init__(self, vocabulary: Sequence[str]) -> None:
        self.vocabulary = list(vocabulary)
        # A binary search in sorted hashes needs no lookup-table initializer in the export.
        self._vocabulary_hashes = tf.sort(_hash_forms(tf.constant(self.vocabulary)))
        self.network = _build_network(len(self.vocabulary) + 1)

    def extract_features(self, words: Words) -> dict[str, tf.Tensor]:
        hashes = _hash_forms(words.forms)
        indices = tf.minimum(
            tf.searchsorted(self._vocabulary_hashes, hashes), len(self.vocabulary) - 1
        )
        suffix_starts = tf.maximum(tf.strings.length(words.forms) - 3, 0)
        suffixes = tf.strings.substr(words.forms, suffix_starts, tf.fill(tf.shape(hashes), 3))
        return {
            "word": tf.where(tf.gather(self._vocabulary_hashes, indices) == hashes, indices + 1, 0),
            "suffix": tf.cast(tf.strings.to_hash_bucket_fast(suffixes, _SUFFIX_BUCKETS), tf.int32),
            "shape": 2 * tf.cast(mask_attached_words(words), tf.int32)
            + tf.cast(words.capitalized, tf.int32),
            "row_ids": words.row_ids,
        }

    def __call__(self, words: Words) -> tf.Tensor:
        """Classify each word as `INSIDE`, `CLAUSE_START` or `SENTENCE_START`."""
        probabilities = tf.nn.softmax(self.network(self.extract_features(words), training=False))
        boundaries = tf.argmax(probabilities[:, 1:], axis=1, output_type=tf.int32) + 1
        boundaries = tf.where(
            probabilities[:, INSIDE] < _MAX_INSIDE_PROBABILITY, boundaries, INSIDE
        )
        boundaries = tf.maximum(boundaries, tf.where(words.starts_line, CLAUSE_START, INSIDE))
        return tf.where(mask_first_words(words), SENTENCE_START, boundaries)

    def save(self, path: Path) -> None:
        weights = {name: w.numpy().astype(np.float16) for name, w in self._get_weights().items()}
        with path.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, vocabulary=self.vocabulary, **weights)

    def _get_weights(self) -> dict[str, keras.Variable]:
        return {weight.path: weight for weight in self.network.weights}

    @classmethod
    def load(cls, path: Path) -> Segmenter:
        with np.load(path) as stored:
            segmenter = cls(stored["vocabulary"].tolist())
            for name, weight in segmenter._get_weights().items():
                weight.assign(stored[name].astype(np.float32))
        return segmenter


def mask_first_words(words: Words) -> tf.Tensor:
    return tf.range(tf.size(words.row_ids)) == tf.gather(words.splits, words.row_ids)


def mask_attached_words(words: Words) -> tf.Tensor:
    """Whether each word follows the previous one without white space."""
    return (words.starts == tf.roll(words.ends, 1, 0)) & ~mask_first_words(words)


@cache
def load_segmenter() -> Segmenter:
    return Segmenter.load(WEIGHTS_PATH)
