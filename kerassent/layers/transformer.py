"""A BERT-style transformer block over unpadded tokens."""

from typing import Any

import keras
import tensorflow as tf

from kerassent.runtime import has_bfloat16


@keras.saving.register_keras_serializable("kerassent")
class TransformerBlock(keras.layers.Layer):
    """Post-norm self-attention and feed-forward layers, with a keras-hub block's weights.

    The weights have the shapes and order of `keras_hub.layers.TransformerEncoder`'s. Unlike that
    layer, this one skips padding in its dense layers, uses the exact GELU of pretraining, and
    multiplies in bfloat16 during training while the export stays float32.

    Args:
        num_heads: The number of attention heads.
        intermediate_dim: The width of the feed-forward layer.
        epsilon: The epsilon of both layer normalizations.

    Call arguments:
        states: (tokens, size) states of all sequences, concatenated. Rows beyond those of
            `token_indices` are padding.
        token_indices: (tokens, 2) row and column of each token in `padding_mask`.
        padding_mask: (batch, time) floats: 1 for a token, 0 for padding.
        attention_noise, feedforward_noise: Dropout masks for the two residual branches.
    """

    def __init__(
        self, num_heads: int, intermediate_dim: int, epsilon: float = 1e-12, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.num_heads = num_heads
        self.intermediate_dim = intermediate_dim
        self.epsilon = epsilon

    def build(self, states_shape: tuple) -> None:
        self.size = size = states_shape[-1]
        heads = (self.num_heads, size // self.num_heads)
        self.query = self._add_projection("query", (size,), heads)
        self.key = self._add_projection("key", (size,), heads)
        self.value = self._add_projection("value", (size,), heads)
        self.attention_output = self._add_projection("attention_output", heads, (size,))
        self.attention_norm = add_norm_weights(self, "attention_norm", size)
        self.feedforward_norm = add_norm_weights(self, "feedforward_norm", size)
        self.intermediate = self._add_projection("intermediate", (size,), (self.intermediate_dim,))
        self.feedforward_output = self._add_projection(
            "feedforward_output", (self.intermediate_dim,), (size,)
        )

    def _add_projection(self, name: str, input_shape: tuple, output_shape: tuple) -> list:
        initializer = keras.initializers.RandomNormal(stddev=0.02)
        return [
            self.add_weight(input_shape + output_shape, initializer, name=f"{name}_kernel"),
            self.add_weight(output_shape, "zeros", name=f"{name}_bias"),
        ]

    def call(
        self,
        states: tf.Tensor,
        token_indices: tf.Tensor,
        padding_mask: tf.Tensor,
        attention_noise: tf.Tensor | float = 1.0,
        feedforward_noise: tf.Tensor | float = 1.0,
        training: bool = False,
    ) -> tf.Tensor:
        matmul_dtype = tf.bfloat16 if training and has_bfloat16() else tf.float32
        token_count, head_dim = tf.shape(token_indices)[0], self.size // self.num_heads

        def project(weights: list, values: tf.Tensor) -> tf.Tensor:
            kernel, bias = (tf.cast(weight, matmul_dtype) for weight in weights)
            product = tf.cast(values, matmul_dtype) @ tf.reshape(kernel, [values.shape[-1], -1])
            return tf.cast(tf.nn.bias_add(product, tf.reshape(bias, [-1])), tf.float32)

        def split_heads(values: tf.Tensor) -> tf.Tensor:
            values = tf.reshape(values[:token_count], [-1, self.num_heads, head_dim])
            shape = tf.concat([tf.shape(padding_mask), values.shape[1:]], axis=0)
            return tf.transpose(tf.scatter_nd(token_indices, values, shape), [0, 2, 1, 3])

        cast_states = tf.cast(states, matmul_dtype)
        query, key, value = (
            split_heads(project(weights, cast_states))
            for weights in (self.query, self.key, self.value)
        )
        scores = tf.matmul(query * head_dim**-0.5, key, transpose_b=True)
        scores += ((padding_mask - 1) * 1e9)[:, None, None, :]
        context = tf.transpose(tf.nn.softmax(scores) @ value, [0, 2, 1, 3])
        padded_indices = tf.pad(token_indices, [[0, tf.shape(states)[0] - token_count], [0, 0]])
        context = tf.reshape(tf.gather_nd(context, padded_indices), [-1, self.size])
        states += project(self.attention_output, context) * attention_noise
        states = apply_layer_norm(states, self.attention_norm, self.epsilon)
        activations = tf.nn.gelu(project(self.intermediate, states))
        states += project(self.feedforward_output, activations) * feedforward_noise
        return apply_layer_norm(states, self.feedforward_norm, self.epsilon)

    def compute_output_spec(self, states: Any, *args: Any, **kwargs: Any) -> Any:
        return keras.KerasTensor(states.shape)

    def get_config(self) -> dict[str, Any]:
        names = ("num_heads", "intermediate_dim", "epsilon")
        return super().get_config() | {name: getattr(self, name) for name in names}


def add_norm_weights(layer: keras.Layer, name: str, size: int) -> list[keras.Variable]:
    """Add the gamma and beta of a layer normalization to `layer`, and return them."""
    return [
        layer.add_weight((size,), "ones", name=f"{name}_gamma"),
        layer.add_weight((size,), "zeros", name=f"{name}_beta"),
    ]


def apply_layer_norm(values: tf.Tensor, weights: list, epsilon: float) -> tf.Tensor:
    """Normalize the rows of `values`. `weights` are gamma and beta."""
    gamma, beta = weights
    centered = values - tf.reduce_mean(values, axis=1, keepdims=True)
    variance = tf.reduce_mean(centered * centered, axis=1, keepdims=True)
    return centered * tf.math.rsqrt(variance + epsilon) * gamma + beta
