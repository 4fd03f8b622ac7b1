"""Alignment of terms and character spans with a text's words."""

import tensorflow as tf

from kerassent.preprocessing.tokenizer import Words


def count_words(words: Words, strings: tf.Tensor) -> tf.Tensor:
    return tf.gather(words.splits, strings + 1) - tf.gather(words.splits, strings)


def get_word_indices(words: Words, strings: tf.Tensor) -> tf.RaggedTensor:
    """The word indices of each of `strings`."""
    firsts, stops = tf.gather(words.splits, strings), tf.gather(words.splits, strings + 1)
    return tf.ragged.range(firsts, stops, row_splits_dtype=tf.int32)


def _get_extent(
    indices: tf.Tensor, rows: tf.Tensor, is_selected: tf.Tensor, row_count: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each row's first selected index, and its count of selected indices."""
    first = tf.math.unsorted_segment_min(
        tf.where(is_selected, indices, tf.int32.max), rows, row_count
    )
    count = tf.math.unsorted_segment_sum(tf.cast(is_selected, tf.int32), rows, row_count)
    return tf.where(count > 0, first, 0), count


def find_term(
    words: Words, texts: tf.Tensor, terms: tf.Tensor, max_words: int
) -> tuple[tf.Tensor, tf.Tensor]:
    """The first word and the length of each term's first occurrence; length 0 if it has none.

    `texts` and `terms` are string indices into `words`. Whole words are compared, by their forms.
    """
    # The padding lets every comparison run past the last word.
    hashes = tf.pad(tf.strings.to_hash_bucket_fast(words.forms, 2**62), [[0, max_words + 1]])
    term_firsts, lengths = tf.gather(words.splits, terms), count_words(words, terms)
    lengths = tf.where(lengths <= max_words, lengths, 0)
    text_words = get_word_indices(words, texts)
    indices, rows = text_words.values, text_words.value_rowids()

    is_candidate = tf.gather(hashes, indices) == tf.gather(tf.gather(hashes, term_firsts), rows)
    candidates = tf.reshape(tf.where(is_candidate), [-1])
    indices, rows = tf.gather(indices, candidates), tf.gather(rows, candidates)
    steps, length = tf.range(tf.maximum(tf.reduce_max(lengths), 0)), tf.gather(lengths, rows)
    in_text = tf.gather(hashes, indices[:, None] + steps)
    in_term = tf.gather(hashes, tf.gather(term_firsts, rows)[:, None] + steps)
    matches = tf.reduce_all((in_text == in_term) | (steps >= length[:, None]), axis=1)
    matches &= indices + length <= tf.gather(words.splits, tf.gather(texts, rows) + 1)
    first, count = _get_extent(indices, rows, matches, tf.size(texts))
    return first, tf.where(count > 0, lengths, 0)


def cover_span(
    words: Words, texts: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The index of the first word that each span overlaps, and the count of such words."""
    text_words = get_word_indices(words, texts)
    indices, rows = text_words.values, text_words.value_rowids()
    touched = tf.gather(words.ends, indices) > tf.gather(starts, rows)
    touched &= tf.gather(words.starts, indices) < tf.gather(ends, rows)
    return _get_extent(indices, rows, touched, tf.size(texts))
