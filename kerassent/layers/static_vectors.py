"""The word representation that looks words up in an embedding matrix."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf


@keras.saving.register_keras_serializable("kerassent")
class StaticVectors(keras.layers.Layer):
    """Represents each word by the mean of its subword embeddings.

    Like every word representation, it takes a model's input dict and returns a (rows, size)
    table, a (batch, time) index into it, and a (batch, size) category vector, which is zero if
    the inputs have no `category`. Repeated words share a row, so later layers project them once.

    Args:
        table: The frozen (vocabulary, size) embedding matrix. Pass a built layer's `table`
            variable to share it with that layer.
        tuned_ids: Subword ids that also get a trainable offset, which costs the optimizer far
            less than a trainable embedding matrix.
    """

    def __init__(
        self,
        table: np.ndarray | keras.Variable,
        tuned_ids: np.ndarray | Sequence[int] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size, self.size = table.shape
        self.tuned_ids = None if tuned_ids is None else np.asarray(tuned_ids, np.int32)
        self.table: Any = table  # `build` replaces an array with a variable

    def build(self, inputs_shape: Any = None) -> None:
        if not isinstance(self.table, keras.Variable):
            self.table = self._add_frozen_weight(self.table, "float16", "table")
        if self.tuned_ids is not None:
            tuned_count = len(self.tuned_ids)
            offset_rows = np.zeros(self.vocabulary_size, np.int32)  # row 0 means no offset
            offset_rows[self.tuned_ids] = np.arange(1, tuned_count + 1)
            self.offset_rows = self._add_frozen_weight(offset_rows, "int32", "offset_rows")
            self.offsets = self.add_weight((tuned_count + 1, self.size), "zeros", name="offsets")

    def _add_frozen_weight(self, values: np.ndarray, dtype: str, name: str) -> keras.Variable:
        weight = self.add_weight(
            values.shape, "zeros", dtype, trainable=False, autocast=False, name=name
        )
        weight.assign(values)
        return weight

    def call(self, inputs: dict[str, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        pieces = inputs["pieces"]
        unique_words, index = tf.raw_ops.UniqueV2(
            x=tf.reshape(pieces, [-1, tf.shape(pieces)[2]]), axis=[0]
        )
        if "category" in inputs:
            category = inputs["category"]
            parts = self._embed_words(tf.reshape(category, [-1, tf.shape(category)[2]]))
            # The sum of the entity's and the attribute's vectors.
            category_vector = tf.reduce_sum(tf.reshape(parts, [-1, 2, self.size]), axis=1)
        else:
            category_vector = tf.zeros([tf.shape(pieces)[0], self.size])
        index = tf.reshape(index, tf.shape(pieces)[:2])
        return self._embed_words(unique_words), index, category_vector

    def _embed_words(self, pieces: tf.Tensor) -> tf.Tensor:
        indices = tf.where(pieces > 0)
        ids = tf.gather_nd(pieces, indices)
        vectors = tf.cast(tf.gather(self.table.value, ids), tf.float32)
        if self.tuned_ids is not None:
            rows = tf.gather(self.offset_rows.value, ids)
            vectors += tf.gather(self.offsets, rows) * tf.cast(rows > 0, tf.float32)[:, None]
        means = tf.math.unsorted_segment_mean(vectors, indices[:, 0], tf.shape(pieces)[0])
        return tf.ensure_shape(means, [None, self.size])

    def compute_output_spec(self, inputs: dict[str, Any]) -> Any:
        shape = (None, self.size)
        index = keras.KerasTensor((None, None), "int32")
        return keras.KerasTensor(shape), index, keras.KerasTensor(shape)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "table_shape": [self.vocabulary_size, self.size],
            "tuned_ids": None if self.tuned_ids is None else self.tuned_ids.tolist(),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """The embedding matrix is a weight, so it is zero until the weights are loaded."""
        config = dict(config)
        return cls(np.zeros(config.pop("table_shape"), np.float16), **config)
