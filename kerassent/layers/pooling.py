"""Attention scores, and attention or mean pooling over the segments of a sequence."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("kerassent")
class SegmentPooling(keras.layers.Layer):
    """Weighted sums of (batch, time, size) `states` within `segments`, where 0 is padding.

    Returns the pooled (batch, segments, size) vectors and each step's (batch, time) weight. With
    `scores` the weights are their softmax within each segment; without, they are equal.
    """

    def call(
        self, states: tf.Tensor, segments: tf.Tensor, scores: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        segment_count = tf.maximum(1, tf.reduce_max(segments))
        membership = tf.one_hot(segments - 1, segment_count, axis=1)  # (batch, segments, time)
        logits = (membership - 1) * 1e9
        if scores is not None:
            logits += scores[:, None, :]
        weights = tf.nn.softmax(logits) * membership
        return weights @ states, tf.reduce_sum(weights, axis=1)

    def compute_output_spec(self, states: Any, segments: Any, scores: Any = None) -> Any:
        batch, time, size = states.shape
        return keras.KerasTensor((batch, None, size)), keras.KerasTensor((batch, time))


@keras.saving.register_keras_serializable("kerassent")
class AdditiveScores(keras.layers.Layer):
    """Attention scores `v · tanh(W [state; query] + b)`, with the query projected only once."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, states_shape: tuple, query_shape: tuple | None = None) -> None:
        self.state_kernel = self.add_weight((states_shape[-1], self.units), name="state_kernel")
        if query_shape is not None:
            self.query_kernel = self.add_weight((query_shape[-1], self.units), name="query_kernel")
        self.bias = self.add_weight((self.units,), "zeros", name="bias")
        self.score_kernel = self.add_weight((self.units, 1), name="score_kernel")

    def call(self, states: tf.Tensor, query: tf.Tensor | None = None) -> tf.Tensor:
        batch, time, _ = tf.unstack(tf.shape(states))
        # Flatten first: the gradient of a batched matmul is one matmul per example.
        hidden = tf.reshape(states, [-1, states.shape[-1]]) @ self.state_kernel
        bias = self.bias if query is None else (query @ self.query_kernel + self.bias)[:, None]
        hidden = tf.tanh(tf.reshape(hidden, [batch, time, self.units]) + bias)
        return tf.reshape(tf.reshape(hidden, [-1, self.units]) @ self.score_kernel, [batch, time])

    def compute_output_spec(self, states: Any, query: Any = None) -> Any:
        return keras.KerasTensor(states.shape[:2])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}


@keras.saving.register_keras_serializable("kerassent")
class BilinearScores(keras.layers.Layer):
    """Attention scores `tanh(state W query + b)`."""

    def build(self, states_shape: tuple, query_shape: tuple) -> None:
        self.kernel = self.add_weight((query_shape[-1], states_shape[-1]), name="kernel")
        self.bias = self.add_weight((), "zeros", name="bias")

    def call(self, states: tf.Tensor, query: tf.Tensor) -> tf.Tensor:
        return tf.tanh(tf.linalg.matvec(states, query @ self.kernel) + self.bias)

    def compute_output_spec(self, states: Any, query: Any) -> Any:
        return keras.KerasTensor(states.shape[:2])


def pool(states: Any, mask: Any, scores: Any = None) -> tuple[Any, Any]:
    """Pool each sequence into one vector.

    Args:
        states: A (batch, time, size) sequence.
        mask: (batch, time) integers: 1 for a step, 0 for padding.
        scores: (batch, time) attention scores. Without them, the result is the mean.

    Returns:
        The (batch, size) vectors and the (batch, time) weights.

    Example:
        >>> sentence, weights = pool(states, graph.mask, AdditiveScores(64)(states, graph.aspect))
    """
    pooled, weights = SegmentPooling()(states, mask, scores)
    return keras.ops.sum(pooled, axis=1), weights


@keras.saving.register_keras_serializable("kerassent")
class SegmentMask(keras.layers.Layer):
    """The (batch, segments) padding mask of `SegmentPooling`'s output."""

    def call(self, segments: tf.Tensor) -> tf.Tensor:
        counts = tf.reduce_max(segments, axis=1)
        return tf.sequence_mask(counts, tf.maximum(1, tf.reduce_max(counts)), tf.int32)

    def compute_output_spec(self, segments: Any) -> Any:
        return keras.KerasTensor((segments.shape[0], None), "int32")
