"""Language detection in graph ops: a low-rank linear model of hashed character n-grams.

A text that consists mostly of common English tokens skips the model, which costs ten times as much.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import regex
import tensorflow as tf

from kerassent.preprocessing.markup import decode_markup

ENGLISH, UNDETERMINED = "en", "und"
WEIGHTS_PATH = Path(__file__).with_name("language.npz")
BUCKET_COUNT = 2**16
TOKEN_BUCKET_COUNT = 2**18

_MAX_RAW_CHARACTERS = 1024  # before markup and URLs are removed
_MAX_BYTES = 200  # after
_LAST_CODE_POINT = 0xFFFF  # later ones are nearly all emoji, and count as separators
# URLs, user names, combining accents and repeated white space.
_IGNORED = r"(?:https?://|www\.|@)\S+|[\x{300}-\x{36F}]+|(\s)\s+"
_PADDING = " " * 4  # keeps the longest n-gram within one text
# A later pattern overrides an earlier one. Where the script decides the language, all its letters
# are one symbol; None keeps the letters distinct.
_SCRIPT_SYMBOLS = (
    (r"[[\p{L}\p{M}]--[\p{Common}\p{Inherited}]]", "α"),
    (r"[\p{L}&&[\p{Latin}\p{Cyrillic}\p{Arabic}]]", None),
    (r"\p{Han}", "中"),
    (r"[\p{Hiragana}\p{Katakana}]", "あ"),
    (r"\p{Hangul}", "가"),
    (r"\p{Thai}", "ก"),
    (r"\p{Devanagari}", "क"),
)


class LanguageDetector:
    """Detects the language of each text from its first 200 bytes, markup and URLs aside.

    A text is English unless there is enough evidence for another language, so an empty, numeric
    or very short text is English. A language or script that is not supported is `UNDETERMINED`.

    Args:
        embeddings: The (`BUCKET_COUNT`, rank) vectors of the n-grams.
        kernel: The (rank, classes) projection of their sum.
        bias: The bias of each class.
        codes: The language code of each class. Several classes may have the same code.
        token_lengths: For each of `TOKEN_BUCKET_COUNT` buckets, the length in bytes of its common
            English token, or 0. Comparing lengths rules out most hash collisions.

    Example:
        >>> load_language_detector()(tf.constant(["Das Essen war schrecklich.", "ok"])).numpy()
        array([b'de', b'en'], dtype=object)
    """

    def __init__(
        self,
        embeddings: np.ndarray,
        kernel: np.ndarray,
        bias: np.ndarray,
        codes: Sequence[str],
        token_lengths: np.ndarray,
    ) -> None:
        self.codes = list(codes)
        self._token_lengths = tf.constant(token_lengths, tf.int32)
        self._embeddings, self._kernel, self._bias = (
            tf.constant(values, tf.float32) for values in (embeddings, kernel, bias)
        )

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """Return the ISO 639-1 code, or "und", of each of `texts`, a vector of valid UTF-8."""
        tokens, buckets, row_ids = hash_tokens(texts)
        lengths = tf.strings.length(tokens)
        votes = tf.where(tf.gather(self._token_lengths, buckets) == lengths, lengths, -lengths)
        indices = tf.where(tf.math.unsorted_segment_sum(votes, row_ids, tf.size(texts)) <= 0)
        english = tf.fill(tf.shape(texts), ENGLISH)

        def classify_texts() -> tf.Tensor:
            classes = tf.argmax(self.compute_logits(tf.gather_nd(texts, indices)), axis=1)
            return tf.tensor_scatter_nd_update(english, indices, tf.gather(self.codes, classes))

        return tf.cond(tf.size(indices) > 0, classify_texts, lambda: english)

    def compute_logits(self, texts: tf.Tensor) -> tf.Tensor:
        """Return the n-gram model's (texts, classes) logits."""
        sums = tf.sparse.segment_sum(self._embeddings, *hash_ngrams(texts), tf.size(texts))
        return sums @ self._kernel + self._bias

    def save(self, path: Path) -> None:
        """Write the weights to `path`, with the embeddings quantized to 8 bits."""
        scales = np.abs(self._embeddings).max(axis=0) / 127
        with path.open("wb") as file:
            np.savez_compressed(
                file,
                embeddings=np.round(self._embeddings / scales).astype(np.int8),
                kernel=self._kernel.numpy() * scales[:, None],
                bias=self._bias.numpy(),
                codes=self.codes,
                token_lengths=self._token_lengths.numpy().astype(np.uint8),
            )

    @classmethod
    def load(cls, path: Path) -> LanguageDetector:
        """Read the weights that `save` wrote."""
        with np.load(path) as stored:
            return cls(**{**stored, "codes": stored["codes"].tolist()})


@cache
def load_language_detector() -> LanguageDetector:
    """Return the detector that ships with the package. It may be called while tracing."""
    with tf.init_scope():
        return LanguageDetector.load(WEIGHTS_PATH)


def hash_tokens(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Split the start of `texts` at white space. Returns the tokens, buckets and text indices."""
    indices, tokens, _ = tf.raw_ops.StringSplitV2(
        input=tf.strings.substr(texts, 0, _MAX_BYTES), sep=""
    )
    return tokens, tf.strings.to_hash_bucket_fast(tokens, TOKEN_BUCKET_COUNT), indices[:, 0]


def hash_ngrams(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the buckets of all 1-, 2-, 3- and 5-grams of `texts`, and the text index of each."""
    texts = decode_markup(tf.strings.substr(texts, 0, _MAX_RAW_CHARACTERS, unit="UTF8_CHAR"))
    texts = tf.strings.substr(tf.strings.regex_replace(texts, _IGNORED, r"\1"), 0, _MAX_BYTES)
    splits, code_points = tf.raw_ops.UnicodeDecode(
        input=texts + _PADDING, input_encoding="UTF-8", Tsplits=tf.int32
    )
    unigrams = tf.gather(_build_symbol_hashes(), tf.minimum(code_points, _LAST_CODE_POINT))

    def extend(suffixes: tf.Tensor, length: int, prefixes: tf.Tensor, factor: int) -> tf.Tensor:
        combined = suffixes * factor + tf.roll(prefixes, length, 0)
        return tf.bitwise.bitwise_and(combined, BUCKET_COUNT - 1)

    bigrams = extend(unigrams, 1, unigrams, 1021)
    trigrams = extend(bigrams, 2, unigrams, 4093)
    ngrams = [unigrams, bigrams, trigrams, extend(trigrams, 3, bigrams, 16381)]
    # Every text has padding, so no two texts start at the same index.
    is_start = tf.math.unsorted_segment_sum(
        tf.ones_like(splits[1:-1]), splits[1:-1], tf.size(code_points)
    )
    row_ids = tf.cumsum(is_start)
    return (
        tf.reshape(tf.stack(ngrams, axis=1), [-1]),
        tf.reshape(tf.stack([row_ids] * len(ngrams), axis=1), [-1]),
    )


@cache
def _build_symbol_hashes() -> tf.Tensor:
    """The hash of each code point: 0 unless it is a letter, and the same for both cases."""
    characters = "".join(chr(code_point).lower()[0] for code_point in range(_LAST_CODE_POINT + 1))
    symbols = np.zeros(len(characters), np.uint32)
    for pattern, symbol in _SCRIPT_SYMBOLS:
        for match in regex.finditer(pattern, characters, regex.VERSION1):
            symbols[match.start()] = ord(symbol or match[0])
    hashes = symbols * symbols * np.uint32(0x9E3779B1) >> 16  # multiplicative hashing
    with tf.init_scope():
        return tf.constant(hashes.astype(np.int32))
