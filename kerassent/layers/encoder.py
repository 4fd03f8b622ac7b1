"""The word representation that runs a pretrained transformer."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, Self

import keras
import tensorflow as tf

from kerassent.layers.transformer import TransformerBlock, apply_layer_norm

_MAX_TEXT_PIECES = 448  # beyond this many subwords, each word keeps only its first
_TOKEN_COUNT_MULTIPLE = 32  # oneDNN compiles and caches a kernel for every distinct shape


@keras.saving.register_keras_serializable("kerassent")
class Encoder(keras.layers.Layer):
    """Represents each word by the mean of its subwords' states in a BERT or RoBERTa encoder.

    Inputs with `term` and `category` are encoded as the sentence pair "text, aspect"; inputs
    with `pieces` alone, as one segment. The outputs are those of `StaticVectors`, with the
    `[CLS]` state as the category vector. `from_backbone` creates a pretrained instance.

    Args:
        vocabulary_size: The number of token embeddings. They are frozen: they are most of the
            parameters, and a small data set updates few of them.
        size: The hidden dimension.
        num_layers: The number of transformer blocks.
        num_heads: The number of attention heads in each block.
        intermediate_dim: The width of each block's feed-forward layer.
        max_positions: The number of position embeddings. Later tokens share the last one.
        num_segments: The number of segment embeddings; 0 for RoBERTa.
        cls_id: The id of the first token.
        separator_ids: The ids between the two segments. The first also ends the sequence.
        shares_pieces: Whether adjacent words may share a subword, as SentencePiece words do. A
            word's first subword is then encoded only if it differs from the previous word's last.
        epsilon: The epsilon of every layer normalization.
        dropout: The dropout rate of the embeddings and the residual branches.
    """

    def __init__(
        self,
        *,
        vocabulary_size: int,
        size: int,
        num_layers: int,
        num_heads: int,
        intermediate_dim: int,
        max_positions: int,
        num_segments: int,
        cls_id: int,
        separator_ids: Sequence[int],
        shares_pieces: bool = False,
        epsilon: float = 1e-12,
        dropout: float = 0.1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size, self.size = vocabulary_size, size
        self.num_layers, self.num_heads = num_layers, num_heads
        self.intermediate_dim, self.max_positions = intermediate_dim, max_positions
        self.num_segments, self.epsilon, self.dropout = num_segments, epsilon, dropout
        self.cls_id, self.separator_ids = cls_id, list(separator_ids)
        self.shares_pieces = shares_pieces

        # Format 1 stores weights by position, which depends on the order of these attributes.
        embedding = keras.layers.Embedding
        self.token_embedding = embedding(vocabulary_size, size, trainable=False, name="tokens")
        self.position_embedding = embedding(max_positions, size, name="positions")
        if num_segments:
            self.segment_embedding = embedding(num_segments, size, name="segments")
        self.embedding_norm = keras.layers.LayerNormalization(epsilon=epsilon, name="norm")
        self.blocks = [
            TransformerBlock(num_heads, intermediate_dim, epsilon, name=f"block_{index}")
            for index in range(num_layers)
        ]
        self.seed_generator = keras.random.SeedGenerator()

    @classmethod
    def from_backbone(
        cls, backbone: Any, cls_id: int, separator_ids: Sequence[int], **kwargs: Any
    ) -> Self:
        """Create a built encoder with a copy of a keras-hub backbone's weights.

        Args:
            backbone: A `BertBackbone` or `RobertaBackbone`.
            cls_id: The id of the first token.
            separator_ids: The ids between the two segments.
            **kwargs: Further constructor arguments, such as `name`.

        Returns:
            The encoder.

        Example:
            >>> source = PretrainedEncoder("intfloat/e5-small-v2")
            >>> Encoder.from_backbone(source.load_backbone(), source.cls_id, source.separator_ids)
        """
        positions = getattr(backbone, "embeddings", backbone).position_embedding
        segments = [backbone.segment_embedding] if hasattr(backbone, "segment_embedding") else []
        encoder = cls(
            vocabulary_size=backbone.vocabulary_size,
            size=backbone.hidden_dim,
            num_layers=backbone.num_layers,
            num_heads=backbone.num_heads,
            intermediate_dim=backbone.intermediate_dim,
            max_positions=positions.sequence_length,
            num_segments=backbone.num_segments if segments else 0,
            cls_id=cls_id,
            separator_ids=separator_ids,
            epsilon=backbone.embeddings_layer_norm.epsilon,
            **kwargs,
        )
        encoder.build()
        source_layers = [backbone.token_embedding, positions, *segments]
        source_layers += [backbone.embeddings_layer_norm, *backbone.transformer_layers]
        encoder.set_weights([weight.value for layer in source_layers for weight in layer.weights])
        return encoder

    def build(self, inputs_shape: Any = None) -> None:
        self.token_embedding.build()
        self.position_embedding.build()
        if self.num_segments:
            self.segment_embedding.build()
        for layer in (self.embedding_norm, *self.blocks):
            layer.build((None, self.size))

    def call(
        self,
        inputs: dict[str, tf.Tensor],
        training: bool = False,
        perturbation: tf.Tensor | None = None,
    ) -> tuple[tf.Tensor, ...]:
        """`perturbation` is added to the token embeddings, in the order of their lookup."""
        batch_size, word_count, max_pieces = tf.unstack(tf.shape(inputs["pieces"]))
        text_width = word_count * max_pieces
        padded_ids = self._assemble_token_ids(inputs)

        indices = tf.cast(tf.where(padded_ids != 0), tf.int32)
        rows, columns = indices[:, 0], indices[:, 1]
        lengths = tf.math.count_nonzero(padded_ids, axis=1, dtype=tf.int32)
        row_starts = tf.cumsum(lengths, exclusive=True)
        states = self._encode_tokens(
            tf.where(columns == 0, self.cls_id, tf.gather_nd(padded_ids, indices)),
            tf.cast(columns > text_width + 1, tf.int32),
            tf.stack([rows, tf.range(tf.size(rows)) - tf.gather(row_starts, rows)], axis=1),
            tf.sequence_mask(lengths, tf.maximum(tf.reduce_max(lengths), 1), tf.float32),
            perturbation,
            training=training,
        )
        # Tokens outside the text are pooled into one last row, which `index` never refers to.
        last_row = batch_size * word_count
        in_text = (columns > 0) & (columns <= text_width)
        word_ids = tf.where(in_text, rows * word_count + (columns - 1) // max_pieces, last_row)
        word_states = states
        if self.shares_pieces:
            # A shared subword's state is that of the last token before the word.
            shared = tf.cast(tf.where(_mask_shared_pieces(inputs["pieces"])), tf.int32)
            token_counts = tf.cumsum(tf.cast(padded_ids != 0, tf.int32), axis=1)
            tokens = tf.gather(row_starts, shared[:, 0]) - 1
            tokens += tf.gather_nd(token_counts, shared * tf.stack([1, max_pieces]))
            word_states = tf.concat([states, tf.gather(states, tokens)], axis=0)
            word_ids = tf.concat([word_ids, shared[:, 0] * word_count + shared[:, 1]], axis=0)
        table = tf.math.unsorted_segment_mean(word_states, word_ids, last_row + 1)
        index = tf.reshape(tf.range(last_row), [batch_size, word_count])
        return tf.ensure_shape(table, [None, self.size]), index, tf.gather(states, row_starts)

    def _assemble_token_ids(self, inputs: dict[str, tf.Tensor]) -> tf.Tensor:
        """One row of ids for each example, with 0 for padding anywhere in the row."""
        batch_size, word_count, max_pieces = tf.unstack(tf.shape(inputs["pieces"]))
        is_first_piece = tf.range(max_pieces) == 0

        def drop_shared_pieces(pieces: tf.Tensor) -> tf.Tensor:
            if not self.shares_pieces:
                return pieces
            return tf.where(_mask_shared_pieces(pieces)[..., None] & is_first_piece, 0, pieces)

        def flatten_pieces(pieces: tf.Tensor) -> tf.Tensor:
            return tf.reshape(pieces, [batch_size, word_count * max_pieces])

        text = flatten_pieces(drop_shared_pieces(inputs["pieces"]))
        within_limit = tf.cumsum(tf.sign(text), axis=1) <= _MAX_TEXT_PIECES
        is_kept = within_limit | tf.tile(is_first_piece, [word_count])
        cls_placeholder = tf.fill([batch_size, 1], -1)  # `cls_id` may be 0, the padding id
        separators = tf.tile([self.separator_ids], [batch_size, 1])
        parts = [cls_placeholder, tf.where(is_kept, text, 0)]
        if "term" in inputs:
            category = inputs["category"]
            term = flatten_pieces(drop_shared_pieces(inputs["pieces"] * inputs["term"][..., None]))
            parts += [
                separators,
                tf.where(is_kept, term, 0),
                tf.reshape(category, [batch_size, 2 * tf.shape(category)[2]]),
            ]
        return tf.concat([*parts, separators[:, :1]], axis=1)

    def _encode_tokens(
        self,
        ids: tf.Tensor,
        segment_ids: tf.Tensor,
        token_indices: tf.Tensor,
        padding_mask: tf.Tensor,
        perturbation: tf.Tensor | None,
        *,
        training: bool,
    ) -> tf.Tensor:
        """The final states of all sequences' tokens, concatenated."""
        token_count = tf.size(ids)
        padding = [[0, -token_count % _TOKEN_COUNT_MULTIPLE]]
        positions = tf.minimum(token_indices[:, 1], self.max_positions - 1)
        ids, segment_ids, positions = (
            tf.pad(values, padding) for values in (ids, segment_ids, positions)
        )
        noise = self._sample_dropout_masks(tf.size(ids)) if training else repeat(1.0)

        states = tf.gather(self.token_embedding.embeddings, ids)
        states += tf.gather(self.position_embedding.embeddings, positions)
        if perturbation is not None:
            states += perturbation
        if self.num_segments:
            states += tf.gather(self.segment_embedding.embeddings, segment_ids)
        states = apply_layer_norm(states, self.embedding_norm.weights, self.epsilon) * next(noise)
        for block in self.blocks:
            states = block(
                states,
                token_indices,
                padding_mask,
                attention_noise=next(noise),
                feedforward_noise=next(noise),
                training=training,
            )
        return states[:token_count]

    def _sample_dropout_masks(self, token_count: tf.Tensor) -> Iterator[tf.Tensor]:
        """Sampling is slow on a CPU, so all masks are slices of one sample, offset by one row."""
        mask_count = 2 * self.num_layers + 1
        ones = tf.ones([token_count + mask_count, self.size])
        sample = keras.random.dropout(ones, self.dropout, seed=self.seed_generator)
        return (sample[offset : offset + token_count] for offset in range(mask_count))

    def compute_output_spec(self, inputs: dict[str, Any], **kwargs: Any) -> Any:
        shape = (None, self.size)
        index = keras.KerasTensor((None, None), "int32")
        return keras.KerasTensor(shape), index, keras.KerasTensor(shape)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "vocabulary_size": self.vocabulary_size,
            "size": self.size,
            "num_layers": self.num_layers,
            "num_heads": self.num_heads,
            "intermediate_dim": self.intermediate_dim,
            "max_positions": self.max_positions,
            "num_segments": self.num_segments,
            "cls_id": self.cls_id,
            "separator_ids": list(self.separator_ids),
            "shares_pieces": self.shares_pieces,
            "epsilon": self.epsilon,
            "dropout": self.dropout,
        }


def _mask_shared_pieces(pieces: tf.Tensor) -> tf.Tensor:
    """Whether each word's first subword is the previous word's last, as a (batch, time) mask."""
    is_last = tf.pad(pieces, [[0, 0], [0, 0], [0, 1]])[..., 1:] == 0
    last_pieces = tf.reduce_max(tf.where(is_last, pieces, 0), axis=2)
    return (pieces[..., 0] == tf.pad(last_pieces, [[0, 0], [1, 0]])[:, :-1]) & (pieces[..., 0] > 0)
