"""Tokenization of text in any script into words with SentencePiece ids, in graph ops."""

import hashlib
import sys
from functools import cache

import numpy as np
import regex
import tensorflow as tf
import tensorflow_text
from tensorflow_text.python.ops.sentencepiece_tokenizer import gen_sentencepiece_tokenizer

from kerassent.preprocessing.markup import FILLER
from kerassent.preprocessing.tokenizer import (
    Words,
    mask_line_starts,
    pad_pieces,
    substitute_characters,
)

# The fairseq layout of XLM-R's embedding matrix. Every other id is the model file's plus 1.
CLS_ID, SEPARATOR_ID, UNKNOWN_ID = 0, 2, 3

# Character classes. A mark extends the previous character, and a prefix joins the next one.
_MARK, _SPACE, _STANDALONE, _PREFIX, _LETTER, _CAPITAL, _PROCLITIC = range(7)
# These scripts have no spaces between words or, in Korean, between a noun and its particle.
_UNSPACED_SCRIPTS = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar")
# A later pattern overrides an earlier one. The default class is _LETTER.
_CLASS_PATTERNS = (
    (_CAPITAL, r"\p{Lu}\p{Lt}"),
    (_PROCLITIC, "\N{ARABIC LETTER WAW}"),  # "and", which is written joined to the next word
    (_STANDALONE, r"\p{P}\p{S}ー" + "".join(rf"\p{{{script}}}" for script in _UNSPACED_SCRIPTS)),
    (_PREFIX, r"\p{Logical_Order_Exception}"),  # Thai and Lao vowels written before the consonant
    (_MARK, r"\p{M}\p{Cf}\p{DI}\p{GCB=Extend}\p{GCB=V}\p{GCB=T}\u0e30\u0e32\u0e33\u0e45"),
    (_SPACE, r"\p{Z}\p{Cc}\u200b\ufffd"),
)
# SentencePiece's normalizer deletes U+0001. Each replacement keeps the length in bytes.
_DELETIONS = ((f"[{FILLER}\N{SOFT HYPHEN}]", "\x01" * 2), (r"[\x{FE0E}\x{FE0F}]", "\x01" * 3))


class SentencePieceTokenizer:
    """A tokenizer for XLM-R's family of models. Word boundaries do not depend on the vocabulary.

    A word is a run of letters and digits, a punctuation mark, a symbol, or one character of a
    script such as Chinese or Thai, each with its combining marks. SentencePiece encodes the whole
    string, and a word gets every piece that overlaps it, so adjacent words may share a piece.
    `forms` are case-folded and keep their accents, which distinguish words in most languages.

    Args:
        model: The contents of a `sentencepiece.bpe.model` file.

    Example:
        >>> tokenizer = SentencePieceTokenizer(path.read_bytes())  # doctest: +SKIP
        >>> tokenizer(tf.constant(["服务很好"])).starts.numpy()  # doctest: +SKIP
        array([0, 1, 2, 3], dtype=int32)
    """

    def __init__(self, model: bytes) -> None:
        # As a function, the model is stored once in an export and needs no tracked resource. The
        # shared name makes all signatures use one parsed copy.
        shared_name = f"sentencepiece_{hashlib.sha256(model).hexdigest()}"
        self._get_handle = tf.function(
            lambda: gen_sentencepiece_tokenizer.sentencepiece_op(
                model=model, shared_name=shared_name
            ),
            autograph=False,
        ).get_concrete_function()
        self._range_starts, self._range_classes = map(tf.constant, _build_class_ranges())

    def get_vocabulary_size(self) -> int:
        """Return the number of ids. Raises `tf.errors.OpError` if the model cannot be parsed."""
        return int(gen_sentencepiece_tokenizer.sentencepiece_vocab_size_op(self._get_handle())) + 1

    def get_vocabulary(self) -> list[str]:
        """Return the piece of each id."""
        handle, ids = self._get_handle(), tf.range(self.get_vocabulary_size() - 1)
        pieces = gen_sentencepiece_tokenizer.sentencepiece_id_to_string_op(handle, ids).numpy()
        return ["<s>", "<pad>", "</s>", "<unk>", *(piece.decode() for piece in pieces[3:])]

    def __call__(self, strings: tf.Tensor) -> Words:
        """Tokenize `strings`, a vector of valid UTF-8."""
        strings = tf.strings.regex_replace(strings, r"\x00", "\x01")  # NUL would be a piece
        strings = substitute_characters(strings) + " "  # the space ends each string's last word
        joined = tf.strings.reduce_join(strings)
        _, code_points, byte_offsets = tf.raw_ops.UnicodeDecodeWithOffsets(
            input=joined, input_encoding="UTF-8"
        )
        starts, ends, capitalized = self._split_words(code_points)
        byte_offsets = tf.cast(byte_offsets, tf.int32)
        byte_starts, byte_ends = tf.gather(byte_offsets, starts), tf.gather(byte_offsets, ends)
        row_offsets = tf.cumsum(tf.pad(tf.strings.length(strings), [[1, 0]]))
        row_ids = tf.searchsorted(row_offsets, byte_starts, "right") - 1
        row_starts = tf.gather(tf.searchsorted(byte_offsets, row_offsets), row_ids)
        forms = tensorflow_text.case_fold_utf8(
            tf.strings.substr(joined, byte_starts, byte_ends - byte_starts)
        )
        return Words(
            splits=tf.searchsorted(byte_starts, row_offsets),
            row_ids=row_ids,
            # Turkish case pairs differ from the default folding, so all four letters fold to i.
            forms=tf.strings.regex_replace(forms, r"i\x{307}|ı", "i"),
            starts=starts - row_starts,
            ends=ends - row_starts,
            capitalized=capitalized,
            starts_line=mask_line_starts(code_points, starts, row_ids),
            pieces=self._encode_words(strings, row_offsets, row_ids, byte_starts, byte_ends),
        )

    def _split_words(self, code_points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Each word's start and end in `code_points`, and whether it is capitalized."""
        ranges = tf.searchsorted(self._range_starts, code_points, "right") - 1
        classes = tf.gather(self._range_classes, ranges)
        base_indices = _find_indices(classes != _MARK)
        classes = tf.gather(classes, base_indices)
        previous = tf.roll(classes, 1, 0)  # the last character is a space
        continues = (classes >= _LETTER) & (previous >= _LETTER)
        continues |= (previous == _PREFIX) & (classes == _STANDALONE)
        continues &= ~tf.roll((classes == _PROCLITIC) & ~continues, 1, 0)
        boundaries = _find_indices(~continues)
        first_classes = tf.gather(classes, boundaries)
        words = _find_indices(first_classes != _SPACE)
        offsets = tf.gather(base_indices, boundaries)
        return (
            tf.gather(offsets, words),
            tf.gather(offsets, words + 1),
            tf.gather(first_classes, words) == _CAPITAL,
        )

    def _encode_words(
        self,
        strings: tf.Tensor,
        row_offsets: tf.Tensor,
        row_ids: tf.Tensor,
        starts: tf.Tensor,
        ends: tf.Tensor,
    ) -> tf.Tensor:
        """The padded piece ids of the words at byte offsets `starts` to `ends` of all `strings`."""
        for pattern, replacement in _DELETIONS:
            strings = tf.strings.regex_replace(strings, pattern, replacement)
        ids, splits, piece_starts, piece_ends = (
            gen_sentencepiece_tokenizer.sentencepiece_tokenize_with_offsets_op(
                self._get_handle(), strings, 0, 1.0, False, False, False, Tsplits=tf.int32
            )
        )
        piece_row_ids = tf.searchsorted(splits, tf.range(tf.size(ids)), "right") - 1
        piece_starts, piece_ends = (
            tf.cast(offsets, tf.int32) + tf.gather(row_offsets, piece_row_ids)
            for offsets in (piece_starts, piece_ends)
        )
        stops = tf.searchsorted(piece_starts, ends)
        # A piece between two words, such as a lone "▁", belongs to the second.
        firsts = tf.minimum(
            tf.searchsorted(piece_ends, starts, "right"), tf.pad(stops, [[1, 0]])[:-1]
        )
        firsts = tf.maximum(firsts, tf.gather(splits, row_ids))
        pieces = pad_pieces(tf.where(ids == 0, UNKNOWN_ID, ids + 1), firsts, stops)
        # A word that the normalizer deletes has no piece.
        return tf.maximum(pieces, tf.one_hot(0, tf.shape(pieces)[1], UNKNOWN_ID, 0))


def _find_indices(mask: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tf.where(mask), [-1]), tf.int32)


@cache
def _build_class_ranges() -> tuple[np.ndarray, np.ndarray]:
    """The first code point and the character class of each range of code points of one class."""
    code_points = np.arange(sys.maxunicode + 1, dtype="<u4")
    characters = code_points.tobytes().decode("utf-32-le", "surrogatepass")
    classes = np.full(len(characters), _LETTER, np.int32)
    for character_class, pattern in _CLASS_PATTERNS:
        for match in regex.finditer(f"[{pattern}]+", characters):
            classes[match.start() : match.end()] = character_class
    starts = np.flatnonzero(np.diff(classes, prepend=-1)).astype(np.int32)
    return starts, classes[starts]
