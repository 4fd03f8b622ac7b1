"""The layers and output functions that are particular to the aspect tagger."""

from typing import Any

import keras
import tensorflow as tf

from kerassent.preprocessing.passages import SHAPE_COUNT

type Tensors = dict[str, tf.Tensor]

LINK_SIZE = 64
MAX_LINK_DISTANCE = 32  # in words; larger distances share the last bias
_SHAPE_SIZE = 16


@keras.saving.register_keras_serializable("kerassent")
class WordFeatures(keras.layers.Layer):
    """Appends a shape embedding, and optionally a learned piece embedding, to each word vector.

    Takes and returns a (table, index) pair, so an LSTM projects each distinct word once.

    Args:
        vocabulary_size: The number of pieces with a learned embedding; 0 for none.
        piece_size: The size of that embedding. A word uses the one of its first piece.
    """

    def __init__(self, vocabulary_size: int = 0, piece_size: int = 64, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.piece_size = piece_size if vocabulary_size else 0

    def build(self, table_shape: tuple) -> None:
        self.shape_embeddings = self.add_weight(
            (SHAPE_COUNT, _SHAPE_SIZE), keras.initializers.RandomNormal(stddev=0.3), name="shapes"
        )
        if self.vocabulary_size:
            shape = (self.vocabulary_size, self.piece_size)
            self.piece_embeddings = self.add_weight(shape, "zeros", name="pieces")

    def call(
        self, table: tf.Tensor, index: tf.Tensor, pieces: tf.Tensor, shapes: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        keys, new_index = tf.unique(tf.reshape(index * SHAPE_COUNT + shapes, [-1]))
        features = [
            tf.gather(table, keys // SHAPE_COUNT),
            tf.gather(self.shape_embeddings, keys % SHAPE_COUNT),
        ]
        if self.vocabulary_size:
            first_pieces = tf.reshape(pieces[..., 0], [-1])
            piece_ids = tf.math.unsorted_segment_max(first_pieces, new_index, tf.size(keys))
            features.append(tf.gather(self.piece_embeddings, piece_ids))
        return tf.concat(features, axis=1), tf.reshape(new_index, tf.shape(index))

    def compute_output_spec(self, table: Any, index: Any, pieces: Any, shapes: Any) -> Any:
        size = table.shape[1] + _SHAPE_SIZE + self.piece_size
        return keras.KerasTensor((None, size)), keras.KerasTensor(index.shape, "int32")

    def get_config(self) -> dict[str, Any]:
        sizes = {"vocabulary_size": self.vocabulary_size, "piece_size": self.piece_size}
        return super().get_config() | sizes


@keras.saving.register_keras_serializable("kerassent")
class DistanceBias(keras.layers.Layer):
    """A learned link bias for each distance from `-MAX_LINK_DISTANCE` up, repeated for each row."""

    def build(self, shapes_shape: tuple) -> None:
        initializer = keras.initializers.Constant(-2.0)
        self.bias = self.add_weight((2 * MAX_LINK_DISTANCE + 1,), initializer, name="bias")

    def call(self, shapes: tf.Tensor) -> tf.Tensor:
        return tf.tile(self.bias[None, :], [tf.shape(shapes)[0], 1])

    def compute_output_spec(self, shapes: Any) -> Any:
        return keras.KerasTensor((None, 2 * MAX_LINK_DISTANCE + 1))


def compute_link_logits(products: tf.Tensor, distances: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """Link logits from query-key `products` and the term's offset from the opinion, in words."""
    buckets = tf.clip_by_value(distances, -MAX_LINK_DISTANCE, MAX_LINK_DISTANCE) + MAX_LINK_DISTANCE
    return products * LINK_SIZE**-0.5 + tf.gather(bias, buckets)


def score_links(outputs: Tensors) -> tf.Tensor:
    """The (batch, time, time) logits of a link from each opinion word to each term word."""
    products = tf.matmul(outputs["link_queries"], outputs["link_keys"], transpose_b=True)
    steps = tf.range(tf.shape(products)[1])
    return compute_link_logits(products, steps - steps[:, None], outputs["link_bias"][0])


def pool_categories(outputs: Tensors, mask: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each passage's category presence logits, and its polarity logits for each category.

    A category is present if any word shows it, and has the polarity of the words that do.
    """
    logits = outputs["categories"] + (mask[:, :, None] - 1) * 1e4
    attention = tf.nn.softmax(logits, axis=1)
    return tf.reduce_max(logits, axis=1), tf.matmul(
        attention, outputs["polarity"], transpose_a=True
    )
