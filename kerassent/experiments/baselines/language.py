"""Parses, the sentiment lexicon and word vectors, in the form that the baselines use."""

from functools import cache
from typing import NamedTuple

import numpy as np
import spacy
import tensorflow as tf
from spacy.tokens import Doc, Token
from vaderSentiment.vaderSentiment import NEGATE, SentimentIntensityAnalyzer

from kerassent.errors import KerassentError
from kerassent.preprocessing.tokenizer import sanitize_utf8
from kerassent.preprocessing.vectors import Vectors
from kerassent.schema.examples import Example

NEGATIONS = {*NEGATE, "no", "n't"}
_parse_cache: dict[str, Doc] = {}


class ParsedExample(NamedTuple):
    example: Example
    doc: Doc
    target: list[Token]  # empty for a category with no term

    @property
    def head(self) -> Token | None:
        """The syntactic head of the target."""
        return min(self.target, key=lambda token: len(list(token.ancestors)), default=None)


@cache
def _load_parser() -> spacy.Language:
    try:
        return spacy.load("en_core_web_sm", exclude=["ner"])
    except OSError:
        raise KerassentError(
            "This baseline needs spaCy's parser. Run: python -m spacy download en_core_web_sm"
        ) from None


@cache
def load_lexicon() -> dict[str, float]:
    """Each opinion word's or emoticon's valence, from -4 to 4."""
    return SentimentIntensityAnalyzer().lexicon


def parse_examples(examples: list[Example]) -> list[ParsedExample]:
    texts = list(dict.fromkeys(row.text for row in examples if row.text not in _parse_cache))
    _parse_cache.update(zip(texts, _load_parser().pipe(texts), strict=True))
    parsed = []
    for example in examples:
        doc = _parse_cache[example.text]
        target = [token for token in doc if example.start - len(token) < token.idx < example.end]
        parsed.append(ParsedExample(example, doc, target))
    return parsed


def embed_tokens(parsed: list[ParsedExample], vectors: Vectors) -> list[np.ndarray]:
    """For each text, a (tokens, size) array: the mean of each token's word pieces."""
    unique_words = {token.lower_: None for row in parsed for token in row.doc}
    words = vectors.tokenizer(sanitize_utf8(tf.constant(list(unique_words))))
    word_rows, columns = np.nonzero(words.pieces.numpy())
    pieces = vectors.table[words.pieces.numpy()[word_rows, columns]].astype(np.float32)
    row_ids = words.row_ids.numpy()[word_rows]
    table = tf.math.unsorted_segment_mean(pieces, row_ids, len(unique_words)).numpy()
    rows = {word: row for row, word in enumerate(unique_words)}
    return [table[[rows[token.lower_] for token in row.doc]] for row in parsed]
