"""Layers that encode the aspect's identity and position."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("kerassent")
class AspectVector(keras.layers.Layer):
    """The mean of the term's word vectors plus the category vector. Either may be absent."""

    def call(
        self, table: tf.Tensor, index: tf.Tensor, term: tf.Tensor, category: tf.Tensor
    ) -> tf.Tensor:
        term_indices = tf.where(term > 0)
        vectors = tf.gather(table, tf.gather_nd(index, term_indices))
        batch_size = tf.shape(term)[0]
        return category + tf.math.unsorted_segment_mean(vectors, term_indices[:, 0], batch_size)

    def compute_output_spec(self, table: Any, index: Any, term: Any, category: Any) -> Any:
        return keras.KerasTensor(category.shape)


@keras.saving.register_keras_serializable("kerassent")
class PositionVectors(keras.layers.Layer):
    """Embeds each word's signed distance from the aspect, as a table and an index into it.

    Args:
        size: The embedding dimension.
        max_distance: Distances are clipped to `[-max_distance, max_distance]`.
    """

    def __init__(self, size: int, max_distance: int = 30, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = size
        self.max_distance = max_distance

    def build(self, positions_shape: tuple) -> None:
        initializer = keras.initializers.RandomNormal(stddev=0.3)
        self.table = self.add_weight(
            (2 * self.max_distance + 1, self.size), initializer, name="table"
        )

    def call(self, positions: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        clipped = tf.clip_by_value(positions, -self.max_distance, self.max_distance)
        return tf.convert_to_tensor(self.table), clipped + self.max_distance

    def compute_output_spec(self, positions: Any) -> Any:
        return keras.KerasTensor((None, self.size)), keras.KerasTensor(positions.shape, "int32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"size": self.size, "max_distance": self.max_distance}


@keras.saving.register_keras_serializable("kerassent")
class SplitAtAspect(keras.layers.Layer):
    """Masks for the left context with the target, the target, and the target with the right.

    A category is an additional word of the target. It gets a time step at each end of the
    sequence, so that an LSTM in either direction reads it last. The returned `table` and `index`
    include those two steps.
    """

    def call(self, table: tf.Tensor, index: tf.Tensor, category: tf.Tensor, inputs: dict) -> dict:
        has_category = tf.sign(tf.reduce_max(inputs["category"], axis=[1, 2]))[:, None]
        category_rows = (tf.shape(table)[0] + tf.range(tf.shape(index)[0]))[:, None]
        word_mask, zeros = tf.sign(inputs["clauses"]), tf.zeros_like(has_category)
        left = word_mask * tf.cast(inputs["positions"] <= 0, tf.int32)
        right = word_mask * tf.cast(inputs["positions"] >= 0, tf.int32)
        return {
            "table": tf.concat([table, category], axis=0),
            "index": tf.concat([category_rows, index, category_rows], axis=1),
            "left": tf.concat([zeros, left, has_category], axis=1),
            "target": tf.concat([zeros, inputs["term"], has_category], axis=1),
            "right": tf.concat([has_category, right, zeros], axis=1),
        }

    def compute_output_spec(self, table: Any, index: Any, category: Any, inputs: dict) -> dict:
        names = ("index", "left", "target", "right")
        spec = {name: keras.KerasTensor((None, None), "int32") for name in names}
        return spec | {"table": keras.KerasTensor((None, table.shape[1]))}
