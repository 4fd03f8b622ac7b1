"""The tagger's inputs: texts split into passages of several sentences, and word shapes."""

from typing import NamedTuple

import tensorflow as tf

from kerassent.preprocessing.segmenter import mask_attached_words, mask_first_words
from kerassent.preprocessing.tokenizer import Words, is_lead_byte

PASSAGE_WORDS = 96  # a sentence that starts in the next block of this size starts a passage
SHAPE_COUNT = 9  # padding, and the combinations of three flags
_SENTENCE_TERMINATORS = (".", "!", "?", "。", "।", "؟")


class Passages(NamedTuple):
    splits: tf.Tensor  # (passages + 1,) the index of each passage's first word
    passage_ids: tf.Tensor  # (words,) each word's passage
    row_ids: tf.Tensor  # (passages,) each passage's text


def split_passages(words: Words) -> Passages:
    """Split at sentence ends into passages of fewer than `2 * PASSAGE_WORDS` words."""
    indices, is_first = tf.range(tf.size(words.row_ids)), mask_first_words(words)
    terminators = tf.strings.to_hash_bucket_fast(_SENTENCE_TERMINATORS, 2**62)
    hashes = tf.strings.to_hash_bucket_fast(words.forms, 2**62)
    is_terminator = tf.reduce_any(hashes[:, None] == terminators, axis=1)
    starts_sentence = tf.roll(is_terminator, 1, 0) & ~is_terminator
    # The point in "4.50" ends no sentence, but "。" is followed by no space.
    starts_sentence &= ~mask_attached_words(words) | tf.roll(hashes != terminators[0], 1, 0)
    starts_sentence |= is_first | words.starts_line
    starts_sentence |= (indices - _find_latest(starts_sentence)) % PASSAGE_WORDS == 0
    blocks = (_find_latest(starts_sentence) - _find_latest(is_first)) // PASSAGE_WORDS
    starts_passage = is_first | (blocks != tf.roll(blocks, 1, 0))
    return Passages(
        splits=tf.concat([indices[starts_passage], [tf.size(indices)]], axis=0),
        passage_ids=tf.cumsum(tf.cast(starts_passage, tf.int32)) - 1,
        row_ids=words.row_ids[starts_passage],
    )


def get_tagger_inputs(words: Words) -> dict[str, tf.Tensor]:
    """Each word's `pieces`, and its id among the `shapes`, from 1."""
    flags = (words.capitalized, mask_attached_words(words), words.starts_line)
    shapes = 1 + sum(2**bit * tf.cast(flag, tf.int32) for bit, flag in enumerate(flags))
    return {"pieces": words.pieces, "shapes": shapes}


def slice_texts(
    texts: tf.Tensor, row_ids: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor
) -> tf.Tensor:
    """`texts[row_id][start:end]` for each of `row_ids`, without copying the text for each."""
    joined = tf.strings.reduce_join(texts) + " "
    utf8_bytes = tf.io.decode_raw(joined, tf.uint8)
    byte_offsets = tf.range(tf.size(utf8_bytes))[is_lead_byte(utf8_bytes)]
    row_offsets = tf.cumsum(tf.strings.length(texts, "UTF8_CHAR"), exclusive=True)
    row_offsets = tf.gather(row_offsets, row_ids)
    starts, ends = (tf.gather(byte_offsets, row_offsets + offsets) for offsets in (starts, ends))
    return tf.strings.substr(joined, starts, ends - starts)


def _find_latest(mask: tf.Tensor) -> tf.Tensor:
    """For each index, the last index at or before it where `mask` is true."""
    return tf.gather(tf.range(tf.size(mask))[mask], tf.cumsum(tf.cast(mask, tf.int32)) - 1)
