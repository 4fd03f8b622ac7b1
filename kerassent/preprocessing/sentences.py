"""Sentence splitting outside an export, with the segmenter."""

from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from kerassent.preprocessing.segmenter import SENTENCE_START, load_segmenter
from kerassent.preprocessing.tokenizer import Tokenizer

_BATCH_CHARACTERS = 200_000
_MAX_SENTENCE_WORDS = 128


def split_sentences(texts: Sequence[str]) -> Iterator[str]:
    """Yield the sentences of `texts` in order. A longer one is split every 128 words."""
    tokenizer, segmenter = Tokenizer(), load_segmenter()
    batch_ids = np.cumsum([len(text) + 1 for text in texts]) // _BATCH_CHARACTERS
    for rows in np.split(np.arange(len(texts)), np.flatnonzero(np.diff(batch_ids)) + 1):
        encoded = [texts[row].encode("utf-8", "replace") for row in rows.tolist()]
        words = tokenizer(tf.constant(encoded, tf.string))
        indices = np.arange(len(words.starts))
        if not len(indices):
            continue
        sentence_starts = np.maximum.accumulate(
            np.where(segmenter(words).numpy() == SENTENCE_START, indices, 0)
        )
        firsts = np.flatnonzero((indices - sentence_starts) % _MAX_SENTENCE_WORDS == 0)
        lasts = np.append(firsts[1:], len(indices)) - 1
        for row, start, end in zip(
            rows[words.row_ids.numpy()[firsts]],
            words.starts.numpy()[firsts],
            words.ends.numpy()[lasts],
            strict=True,
        ):
            yield texts[row][start:end]
