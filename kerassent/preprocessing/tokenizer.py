"""Tokenization of strings into words, with their subword pieces and code-point offsets."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf
import tensorflow_text

from kerassent.preprocessing.markup import FILLER, decode_markup
from kerassent.preprocessing.subwords import Pieces

PADDING, UNKNOWN = "[PAD]", "[UNK]"
MAX_PIECES = 12  # per word; longer words are URLs and noise

_POSITIVE_EMOJI = (
    "😀😁😃😄😊😋😌😍😎😘😚😇😻🙂🤗🤩🥰🥳🤤☺❤♥💕💖💗💓💞💘💙💚💛💜🧡🤍👍👌👏🙌💪🤌🫶💯🔥✨🎉🏆✅✔"
)
_NEGATIVE_EMOJI = (
    "😒😓😔😕😖😞😟😠😡😢😣😤😥😩😫😬😭😰😱😑😐😴😵😾😿🙁🙄☹🤢🤮🤬🤦🤨🥱🥴👿👎🖕💩💔🗑🚮🤡❌🚫⛔"
)
# RE2 has no backreferences, and a rewrite can name nine groups.
_ELONGATION = "|".join(f"({letter}){letter}{{2,}}" for letter in "aeiouymsr")
_ELONGATED_LETTER = "".join(rf"\{group}" for group in range(1, 10))

# Each substitution maps one code point to one code point, so offsets are preserved.
_SUBSTITUTIONS = (
    (r"[‘’‚‛′ʼ´`]", "'"),
    (r"[“”„‟″]", '"'),
    (r"[‐‑]", "-"),
    (r"[\r\x{2028}\x{2029}]", "\n"),
    # Mapped to punctuation, an emoji or trademark sign is split from the adjacent word. BERT's
    # vocabulary has no emoji, so each polarity is mapped to one rare sign that it does have.
    (f"[{_POSITIVE_EMOJI}]", "‡"),
    (f"[{_NEGATIVE_EMOJI}]", "†"),
    ("[⭐★🌟]", "*"),
    (r"[\x{1F000}-\x{1FAFF}\x{2600}-\x{27BF}\x{2B00}-\x{2BFF}™®©]", "•"),
)


class Words(NamedTuple):
    """The words of several strings, concatenated. All fields but `splits` have one row a word."""

    splits: tf.Tensor  # (strings + 1,) the index of each string's first word
    row_ids: tf.Tensor  # the index of each word's string
    forms: tf.Tensor  # case-folded, without accents
    starts: tf.Tensor
    ends: tf.Tensor
    capitalized: tf.Tensor
    starts_line: tf.Tensor  # whether a line break separates it from the previous word
    pieces: tf.Tensor  # (words, max pieces) vocabulary ids, padded with 0


type WordTokenizer = Callable[[tf.Tensor], Words]


def sanitize_utf8(strings: tf.Tensor) -> tf.Tensor:
    """Replace invalid UTF-8 sequences with U+FFFD."""
    return tf.strings.unicode_transcode(strings, "UTF-8", "UTF-8")


class Tokenizer:
    """BERT's uncased tokenizer in graph ops. Word boundaries do not depend on the vocabulary.

    Args:
        vocabulary: The WordPiece vocabulary; entry 0 is padding.
        pieces: A subword tokenizer whose pieces replace the WordPiece ids of each word.
    """

    def __init__(
        self,
        vocabulary: Sequence[str] = (PADDING, UNKNOWN, "."),
        *,
        pieces: Callable[[tf.Tensor], Pieces] | None = None,
    ) -> None:
        self._subword_tokenizer = pieces
        self._normalizer = tensorflow_text.FastBertNormalizer(lower_case_nfd_strip_accents=True)
        self._wordpiece = tensorflow_text.FastWordpieceTokenizer(
            list(vocabulary), token_out_type=tf.int32, unknown_token=UNKNOWN
        )
        self._is_word_start = tf.constant([not piece.startswith("##") for piece in vocabulary])

    def __call__(self, strings: tf.Tensor) -> Words:
        """Tokenize `strings`, a vector of valid UTF-8."""
        strings = substitute_characters(strings)
        if self._subword_tokenizer:
            strings = tf.strings.regex_replace(strings, r"[^\S\n]|\pZ", " ")
        normalized, source_offsets = self._normalizer.normalize_with_offsets(strings)
        ids, piece_starts, piece_ends = self._wordpiece.tokenize_with_offsets(normalized)

        is_word_start = tf.gather(self._is_word_start, ids.values)
        first_pieces = tf.cast(tf.reshape(tf.where(is_word_start), [-1]), tf.int32)
        piece_stops = tf.concat([first_pieces, [tf.size(ids.values)]], axis=0)[1:]
        row_ids = tf.cast(tf.gather(ids.value_rowids(), first_pieces), tf.int32)
        starts = tf.cast(tf.gather(piece_starts.values, first_pieces), tf.int32)
        ends = tf.cast(tf.gather(piece_ends.values, piece_stops - 1), tf.int32)
        forms = tf.strings.substr(
            tf.strings.reduce_join(normalized),
            _get_row_offsets(normalized, row_ids) + starts,
            ends - starts,
        )

        # Map byte offsets in the normalized strings to byte offsets in the joined source strings.
        source_bytes = tf.io.decode_raw(tf.strings.reduce_join(strings) + " ", tf.uint8)
        row_offsets = _get_row_offsets(strings, row_ids)
        offset_map = tf.cast(source_offsets.values, tf.int32)
        map_offsets = tf.cast(tf.gather(source_offsets.row_splits, row_ids), tf.int32)
        starts, ends = (
            row_offsets + tf.gather(offset_map, map_offsets + offsets) for offsets in (starts, ends)
        )
        first_bytes = tf.gather(source_bytes, starts)
        if self._subword_tokenizer:
            # Both replacements keep the byte length.
            spaced = tf.strings.regex_replace(strings, "\n", " ")
            spaced = tf.strings.regex_replace(spaced, FILLER, "  ")
            aligned = _align_pieces(self._subword_tokenizer(spaced), strings, row_ids, ends)
            pieces = pad_pieces(*aligned)
        else:
            pieces = pad_pieces(ids.values, first_pieces, piece_stops)
            pieces = self._shorten_elongations(normalized, forms, pieces)
        starts_line = mask_line_starts(source_bytes, starts, row_ids)
        code_points = tf.cumsum(tf.cast(is_lead_byte(source_bytes), tf.int32), exclusive=True)
        starts, ends = (
            tf.gather(code_points, offsets) - tf.gather(code_points, row_offsets)
            for offsets in (starts, ends)
        )
        return Words(
            splits=tf.searchsorted(row_ids, tf.range(tf.size(strings) + 1)),
            row_ids=row_ids,
            forms=forms,
            starts=starts,
            ends=ends,
            capitalized=(first_bytes >= ord("A")) & (first_bytes <= ord("Z")),
            starts_line=starts_line,
            pieces=pieces,
        )

    def _shorten_elongations(
        self, normalized: tf.Tensor, forms: tf.Tensor, pieces: tf.Tensor
    ) -> tf.Tensor:
        """Retokenize "gooood" and "loooove" with the run cut to the length with fewer pieces."""
        pattern = f"(?s).*({_ELONGATION}).*"

        def retokenize() -> tf.Tensor:
            indices = tf.where(tf.strings.regex_full_match(forms, pattern))
            elongated, width = tf.gather_nd(forms, indices), tf.shape(pieces)[1]
            candidates = [
                self._wordpiece.tokenize(
                    tf.strings.regex_replace(elongated, _ELONGATION, _ELONGATED_LETTER * length)
                )
                for length in (1, 2)
            ]
            single, double = (ids.to_tensor(shape=[None, MAX_PIECES]) for ids in candidates)
            # On a tie the lower id wins, which is the more frequent word: "good" before "god".
            single_cost, double_cost = (
                tf.reduce_sum(ids + 2**20 * tf.sign(ids), axis=1) for ids in (single, double)
            )
            shortest = tf.where((single_cost < double_cost)[:, None], single, double)
            padded = tf.pad(pieces, [[0, 0], [0, MAX_PIECES - width]])
            return tf.tensor_scatter_nd_update(padded, indices, shortest)

        has_elongation = tf.reduce_any(tf.strings.regex_full_match(normalized, pattern))
        return tf.ensure_shape(tf.cond(has_elongation, retokenize, lambda: pieces), [None, None])


def substitute_characters(strings: tf.Tensor) -> tf.Tensor:
    """Decode markup, and map quotes, line breaks and emoji. Code-point offsets are preserved."""
    strings = decode_markup(strings)
    for pattern, replacement in _SUBSTITUTIONS:
        strings = tf.strings.regex_replace(strings, pattern, replacement)
    return strings


def mask_line_starts(characters: tf.Tensor, starts: tf.Tensor, row_ids: tf.Tensor) -> tf.Tensor:
    """Whether each word follows a line break. `starts` index `characters`, the joined strings."""
    line_numbers = tf.gather(tf.cumsum(tf.cast(characters == ord("\n"), tf.int32)), starts)
    return (line_numbers > tf.roll(line_numbers, 1, 0)) & (row_ids == tf.roll(row_ids, 1, 0))


def is_lead_byte(utf8_bytes: tf.Tensor) -> tf.Tensor:
    """Whether each byte starts a code point."""
    return (utf8_bytes < 0x80) | (utf8_bytes >= 0xC0)


def _get_row_offsets(strings: tf.Tensor, row_ids: tf.Tensor) -> tf.Tensor:
    """The byte offset of each of `row_ids` in the concatenation of `strings`."""
    return tf.gather(tf.cumsum(tf.strings.length(strings), exclusive=True), row_ids)


def pad_pieces(piece_ids: tf.Tensor, starts: tf.Tensor, stops: tf.Tensor) -> tf.Tensor:
    """A zero-padded matrix with `piece_ids[start:stop]` in each row, cut at `MAX_PIECES`."""
    width = tf.clip_by_value(tf.reduce_max(stops - starts), 1, MAX_PIECES)
    indices = starts[:, None] + tf.range(width)
    pieces = tf.gather(tf.pad(piece_ids, [[0, MAX_PIECES]]), indices)
    return tf.where(indices < stops[:, None], pieces, 0)


def _align_pieces(
    pieces: Pieces, strings: tf.Tensor, word_row_ids: tf.Tensor, word_ends: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Assign each piece to the word that it ends in. Returns the ids and each word's range."""
    ids, row_ids, ends = pieces
    word_indices = tf.searchsorted(word_ends, ends + _get_row_offsets(strings, row_ids))
    # Invisible characters after a string's last word belong to no word.
    has_word = (
        tf.gather(tf.pad(word_row_ids, [[0, 1]], constant_values=-1), word_indices) == row_ids
    )
    splits = tf.searchsorted(word_indices[has_word], tf.range(tf.size(word_ends) + 1))
    return ids[has_word], splits[:-1], splits[1:]
