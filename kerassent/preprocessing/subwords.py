"""Subword tokenizers for cased encoders: cased WordPiece, and RoBERTa's byte-pair encoding.

Each takes a vector of strings and returns the ids of all their pieces, the index of each piece's
string, and each piece's end offset in that string, in bytes.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf
import tensorflow_text

Pieces = tuple[tf.Tensor, tf.Tensor, tf.Tensor]

_CHUNK = r"'s|'t|'re|'ve|'m|'ll|'d| ?\pL+| ?\pN+| ?[^ \pL\pN]+"
_MAX_CHUNK_BYTES = 100  # each merge is one loop iteration, and longer chunks are noise


class CasedWordPieces:
    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._tokenizer = tensorflow_text.FastBertTokenizer(
            list(vocabulary), token_out_type=tf.int32
        )

    def __call__(self, strings: tf.Tensor) -> Pieces:
        ids, _, ends = self._tokenizer.tokenize_with_offsets(strings)
        return ids.values, tf.cast(ids.value_rowids(), tf.int32), tf.cast(ends.values, tf.int32)


class BytePairs:
    """Byte-pair encoding without a mutable cache, and without special tokens in the text.

    White space beyond the one space before a word is dropped, so spacing does not affect the ids.
    """

    def __init__(self, vocabulary: Mapping[str, int], merges: Sequence[Sequence[str]]) -> None:
        # The vocabulary maps printable bytes to themselves, and other bytes to U+0100 onward.
        invisible_bytes = [byte for byte in range(256) if byte == 32 or not chr(byte).isprintable()]
        symbols = [
            chr(256 + invisible_bytes.index(b) if b in invisible_bytes else b) for b in range(256)
        ]
        self._byte_ids = tf.constant([vocabulary[symbol] for symbol in symbols], tf.int64)
        self._size = len(vocabulary)
        pairs = np.array([vocabulary[a] * self._size + vocabulary[b] for a, b in merges])
        ranks = np.argsort(pairs)
        self._pairs, self._ranks = tf.constant(pairs[ranks]), tf.constant(ranks, tf.int32)
        self._merged = tf.constant([vocabulary[a + b] for a, b in merges], tf.int64)

    def __call__(self, strings: tf.Tensor) -> Pieces:
        chunks, starts, _ = tensorflow_text.regex_split_with_offsets(strings, _CHUNK, _CHUNK)
        texts = tf.strings.regex_replace(chunks.values, " +$", "")
        texts = tf.strings.substr(texts, 0, _MAX_CHUNK_BYTES)
        lengths = tf.strings.length(texts)
        ends = tf.ragged.range(1, lengths + 1, row_splits_dtype=tf.int32)
        chunk_bytes = tf.io.decode_raw(tf.strings.reduce_join(texts), tf.uint8)
        ids, chunk_ids, ends, _ = tf.while_loop(
            lambda ids, chunk_ids, ends, merged_any: merged_any,
            lambda ids, chunk_ids, ends, _: self._merge_once(ids, chunk_ids, ends, tf.size(texts)),
            (
                tf.gather(self._byte_ids, tf.cast(chunk_bytes, tf.int32)),
                ends.value_rowids(),
                ends.values,
                True,
            ),
            shape_invariants=(*[tf.TensorShape([None])] * 3, tf.TensorShape([])),
        )
        row_ids, starts = (tf.cast(x, tf.int32) for x in (chunks.value_rowids(), starts.values))
        return (
            tf.cast(ids, tf.int32),
            tf.gather(row_ids, chunk_ids),
            tf.gather(starts, chunk_ids) + ends,
        )

    def _merge_once(
        self, ids: tf.Tensor, chunks: tf.Tensor, ends: tf.Tensor, count: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        """Merge the lowest-ranked adjacent pair of every chunk; the leftmost on a tie."""
        no_rank = tf.size(self._pairs)
        pairs = tf.pad(ids, [[1, 0]])[:-1] * self._size + ids  # (previous, current) as one key
        indices = tf.minimum(tf.searchsorted(self._pairs, pairs), no_rank - 1)
        follows = tf.pad(chunks, [[1, 0]], constant_values=-1)[:-1] == chunks
        is_known = follows & (tf.gather(self._pairs, indices) == pairs)
        ranks = tf.where(is_known, tf.gather(self._ranks, indices), no_rank)

        def is_chunk_minimum(values: tf.Tensor) -> tf.Tensor:
            return values == tf.gather(tf.math.unsorted_segment_min(values, chunks, count), chunks)

        is_merged = is_known & is_chunk_minimum(
            tf.where(is_chunk_minimum(ranks), tf.range(tf.size(ids)), tf.int32.max)
        )
        ids = tf.where(is_merged, tf.gather(self._merged, tf.minimum(ranks, no_rank - 1)), ids)
        kept_indices = tf.reshape(tf.where(~tf.pad(is_merged, [[0, 1]])[1:]), [-1])
        return *(tf.gather(values, kept_indices) for values in (ids, chunks, ends)), tf.reduce_any(
            is_merged
        )
