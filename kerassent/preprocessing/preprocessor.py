"""The preprocessor: raw strings to a classifier's inputs, in graph ops alone.

The same object feeds training and runs inside the export.
"""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import tensorflow as tf

from kerassent.preprocessing import spans
from kerassent.preprocessing.segmenter import INSIDE, SENTENCE_START, load_segmenter
from kerassent.preprocessing.tokenizer import Words, WordTokenizer, sanitize_utf8
from kerassent.schema.examples import NO_OFFSET

MAX_CHARACTERS = 100_000
MAX_ASPECT_WORDS = 64
TERM_WINDOW = 128
SENTENCE_WORDS = 50
CATEGORY_WINDOW = 512  # wider, since the opinion may be anywhere
_CATEGORY_PIECES = 16

ROW_SIGNATURE = {
    name: tf.TensorSpec([None], tf.int32 if name in ("start", "end") else tf.string, name)
    for name in ("text", "aspect", "category", "start", "end")
}


class RowError(Enum):
    """Why a row cannot be scored."""

    LONG_TEXT = f"the text is longer than {MAX_CHARACTERS:,} characters"
    EMPTY_TEXT = "the text is empty"
    BAD_SPAN = "start and end must be whole numbers with 0 <= start < end <= the text's length"
    LONG_ASPECT = f"the aspect is longer than {MAX_ASPECT_WORDS} words"
    WRONG_SPAN = "text[start:end] is not the aspect; offsets count characters and end is exclusive"
    NO_ASPECT = "no aspect, span or category is given"
    ABSENT = "the aspect is not in the text, and is not a category that the model knows"
    UNKNOWN_CATEGORY = "the category is not one that the model knows"
    UNSUPPORTED_LANGUAGE = "the text is in a language that the model does not support"
    NOT_MENTIONED = "not mentioned: the aspect is not in the text, and the text does not imply it"


class ResolvedAspects(NamedTuple):
    """Each row's aspect, located among the words of its text. Fields have one entry a row."""

    words: Words  # of every distinct string in the batch
    text: tf.Tensor
    text_ids: tf.Tensor  # string indices into `words`
    name_ids: tf.Tensor  # the same, of the category name
    part_ids: tf.Tensor  # (rows, 2) the same, of its entity and attribute
    first_words: tf.Tensor  # the term's first word
    word_counts: tf.Tensor  # 0 if the row has no term or has an error
    has_category: tf.Tensor
    category_ids: tf.Tensor  # the index of its name, else of its entity or attribute, else -1
    is_fallback: tf.Tensor  # whether an aspect that is not in the text was read as a category
    start: tf.Tensor
    end: tf.Tensor
    error: tf.Tensor


class PreprocessedBatch(NamedTuple):
    """A classifier's inputs. `by_word` holds each row's window of words, row after row."""

    splits: tf.Tensor  # (rows + 1,) the index of each row's first word
    by_word: dict[str, tf.Tensor]  # pieces, clauses (from 1), positions, term, starts, ends
    category: tf.Tensor  # (rows, 2, pieces) the entity's and the attribute's
    start: tf.Tensor
    end: tf.Tensor
    error: tf.Tensor


class Preprocessor:
    """Resolves each row's aspect, and extracts the window of words that a classifier reads.

    Args:
        tokenizer: Splits the texts into words and pieces.
        categories: The category names that the model knows.
        by_sentence: Whether a term in a text of over `SENTENCE_WORDS` gets its sentence alone.
    """

    def __init__(
        self, tokenizer: WordTokenizer, categories: Sequence[str] = (), *, by_sentence: bool = False
    ) -> None:
        self.categories, self.by_sentence = list(categories), by_sentence
        self.tokenizer = tokenizer
        self.segmenter = load_segmenter()
        names = tf.constant(self.categories, tf.string)
        self._name_keys, self._part_keys = (
            _hash_strings(self.tokenizer(strings))
            for strings in (_normalize_name(names), tf.concat(_split_name(names), axis=0))
        )

    def __call__(self, rows: dict[str, tf.Tensor]) -> PreprocessedBatch:
        return self.extract_windows(self.resolve_aspects(rows))

    def resolve_aspects(self, rows: dict[str, tf.Tensor]) -> ResolvedAspects:
        """Tokenize `rows`, which match `ROW_SIGNATURE`, and find their terms and categories."""
        text, aspect, category = (sanitize_utf8(rows[n]) for n in ("text", "aspect", "category"))
        start, end = rows["start"], rows["end"]
        length = tf.strings.length(text, "UTF8_CHAR")
        is_too_long = length > MAX_CHARACTERS
        has_span = (start != NO_OFFSET) | (end != NO_OFFSET)
        is_valid_span = (start >= 0) & (start < end) & (end <= length)
        text = tf.where(is_too_long, "", text)
        span_text = slice_strings(text, start, end, is_valid_span & ~is_too_long)
        is_category_given = tf.strings.strip(category) != ""
        # With no category given, an aspect that is not in the text may name one.
        name = tf.where(is_category_given, category, aspect)

        # Each distinct string is tokenized once, however many rows have it.
        fields = [text, aspect, span_text, _normalize_name(name), *_split_name(name)]
        strings, string_ids = tf.unique(tf.concat(fields, axis=0))
        within_limit = tf.strings.length(strings, "UTF8_CHAR") <= MAX_CHARACTERS
        words = self.tokenizer(tf.where(within_limit, strings, "-"))
        text_ids, term_ids, _, name_ids, *part_ids = tf.split(string_ids, len(fields))
        _, term_keys, span_keys, name_keys, entity_keys, attribute_keys = tf.split(
            tf.gather(_hash_strings(words), string_ids), len(fields)
        )

        term_lengths = spans.count_words(words, term_ids)
        has_term = term_lengths > 0
        matched = spans.find_term(words, text_ids, term_ids, MAX_ASPECT_WORDS)
        covered = spans.cover_span(words, text_ids, start, end)
        first, count = (tf.where(has_span, *pair) for pair in zip(covered, matched, strict=True))
        is_located = count > 0

        category_ids = _look_up(name_keys, self._name_keys)
        has_category = tf.where(
            is_category_given,
            tf.maximum(*(_look_up(k, self._part_keys) for k in (entity_keys, attribute_keys))) >= 0,
            ~is_located & (category_ids >= 0),
        )
        for keys in (entity_keys, attribute_keys):
            category_ids = tf.where(category_ids < 0, _look_up(keys, self._name_keys), category_ids)
        names_category = has_category & ((term_keys == entity_keys) | ~is_category_given)
        error = _select_first_error(
            {
                RowError.LONG_TEXT: is_too_long,
                RowError.EMPTY_TEXT: spans.count_words(words, text_ids) == 0,
                RowError.BAD_SPAN: has_span & ~(is_valid_span & is_located),
                RowError.LONG_ASPECT: tf.maximum(term_lengths, count) > MAX_ASPECT_WORDS,
                RowError.WRONG_SPAN: has_span & has_term & (term_keys != span_keys),
                RowError.NO_ASPECT: ~(has_span | has_term | is_category_given),
                RowError.ABSENT: has_term & ~is_located & ~names_category,
                RowError.UNKNOWN_CATEGORY: ~is_located & ~has_category,
            }
        )
        is_located &= error == ""
        word_starts, word_ends = (tf.pad(each, [[0, 1]]) for each in (words.starts, words.ends))
        start = tf.where(has_span, start, tf.gather(word_starts, first))
        end = tf.where(has_span, end, tf.gather(word_ends, tf.maximum(first + count - 1, 0)))
        return ResolvedAspects(
            words=words,
            text=text,
            text_ids=text_ids,
            name_ids=name_ids,
            part_ids=tf.stack(part_ids, axis=1),
            first_words=first,
            word_counts=tf.where(is_located, count, 0),
            has_category=has_category,
            category_ids=category_ids,
            is_fallback=(error == "") & ~is_located & ~is_category_given,
            start=tf.where(is_located, start, NO_OFFSET),
            end=tf.where(is_located, end, NO_OFFSET),
            error=error,
        )

    def extract_windows(self, aspects: ResolvedAspects) -> PreprocessedBatch:
        """The words around each aspect. With no position in the text, all of it is the target."""
        words, text_ids, is_term = aspects.words, aspects.text_ids, aspects.word_counts > 0
        # A category is positioned where the text names it, if it does, as a term would be.
        name_first, name_count = spans.find_term(
            words, text_ids, aspects.name_ids, MAX_ASPECT_WORDS
        )
        first = tf.where(is_term, aspects.first_words, name_first)
        count = tf.where(is_term, aspects.word_counts, name_count)

        text_first, text_stop = (tf.gather(words.splits, ids) for ids in (text_ids, text_ids + 1))
        boundaries = self.segmenter(words)
        if self.by_sentence:
            is_split = tf.concat([boundaries == SENTENCE_START, [True]], axis=0)
            splits = tf.range(tf.size(is_split))[is_split]
            use_sentence = is_term & (text_stop - text_first > SENTENCE_WORDS)
            sentence_first = tf.gather(splits, tf.searchsorted(splits, first, "right") - 1)
            sentence_stop = tf.gather(splits, tf.searchsorted(splits, first + count))
            text_first = tf.where(use_sentence, sentence_first, text_first)
            text_stop = tf.where(use_sentence, sentence_stop, text_stop)
        size = tf.minimum(tf.where(is_term, TERM_WINDOW, CATEGORY_WINDOW), text_stop - text_first)
        size = tf.where(aspects.error == "", size, 0)
        stop = tf.where(count > 0, first + count, text_stop)
        first = tf.where(count > 0, first, text_first)
        window_first = tf.where(count > 0, (first + stop - size) // 2, text_first)
        window_first = tf.clip_by_value(window_first, text_first, text_stop - size)
        windows = tf.ragged.range(window_first, window_first + size, row_splits_dtype=tf.int32)
        indices, row_ids = windows.values, windows.value_rowids()

        positions = tf.minimum(indices - tf.gather(first, row_ids), 0)
        positions += tf.maximum(indices - tf.gather(stop - 1, row_ids), 0)
        clause_ids = tf.cumsum(tf.cast(boundaries != INSIDE, tf.int32))
        first_clauses = tf.gather(clause_ids, tf.gather(window_first, row_ids))
        category_mask = tf.cast(aspects.has_category, tf.int32)[:, None, None]
        return PreprocessedBatch(
            splits=windows.row_splits,
            by_word={
                "pieces": tf.gather(words.pieces, indices),
                "clauses": tf.gather(clause_ids, indices) - first_clauses + 1,
                "positions": positions,
                "term": tf.cast((positions == 0) & tf.gather(is_term, row_ids), tf.int32),
                "starts": tf.gather(words.starts, indices),
                "ends": tf.gather(words.ends, indices),
            },
            category=_gather_pieces(words, aspects.part_ids) * category_mask,
            start=aspects.start,
            end=aspects.end,
            error=aspects.error,
        )


def pad_rows(
    by_word: dict[str, tf.Tensor], firsts: tf.Tensor, stops: tf.Tensor
) -> dict[str, tf.Tensor]:
    """Zero-padded (rows, time) grids of the words from `firsts` to `stops`."""
    windows = tf.ragged.range(firsts, stops, row_splits_dtype=tf.int32)
    row_ids = windows.value_rowids()
    cells = tf.stack([row_ids, windows.values - tf.gather(firsts, row_ids)], axis=1)
    shape = [tf.size(firsts), tf.maximum(tf.reduce_max(stops - firsts), 1)]
    return {
        name: tf.scatter_nd(
            cells, tf.gather(values, windows.values), shape + tf.unstack(tf.shape(values))[1:]
        )
        for name, values in by_word.items()
    }


def slice_strings(text: tf.Tensor, start: tf.Tensor, end: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """`text[start:end]` in code points where `mask` is true, and an empty string elsewhere."""
    size = tf.where(mask, end - start, 0)
    return tf.strings.substr(text, tf.where(size > 0, start, 0), size, unit="UTF8_CHAR")


def _normalize_name(names: tf.Tensor) -> tf.Tensor:
    return tf.strings.lower(tf.strings.regex_replace(names, "[_#/]", " "))


def _split_name(names: tf.Tensor) -> list[tf.Tensor]:
    """FOOD#STYLE_OPTIONS is "food" and "style options"; a name without # is an entity alone."""
    patterns = ("(?s)#.*", "^[^#]*#?")
    return [_normalize_name(tf.strings.regex_replace(names, p, "", False)) for p in patterns]


def _hash_strings(words: Words) -> tf.Tensor:
    """A hash of each string that ignores case, accents and spacing; 0 if it has no word."""
    joined = tf.strings.unsorted_segment_join(words.forms, words.row_ids, tf.size(words.splits) - 1)
    return tf.strings.to_hash_bucket_fast(joined, 2**62) * tf.cast(joined != "", tf.int64)


def _look_up(keys: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
    """The index of each nonzero key in `table`, or -1."""
    matches = (keys[:, None] == table) & (table != 0)
    return tf.maximum(tf.reduce_max(tf.where(matches, tf.range(tf.size(table)), -1), axis=1), -1)


def _select_first_error(errors: dict[RowError, tf.Tensor]) -> tf.Tensor:
    ranks = tf.where(tf.stack(list(errors.values()), axis=1), tf.range(len(errors)), len(errors))
    return tf.gather([*(error.value for error in errors), ""], tf.reduce_min(ranks, axis=1))


def _gather_pieces(words: Words, string_ids: tf.Tensor) -> tf.Tensor:
    """The first pieces of each of `string_ids`, zero-padded in a new last axis."""
    cells = tf.where(words.pieces > 0)
    ids = tf.pad(tf.gather_nd(words.pieces, cells), [[0, _CATEGORY_PIECES]])
    splits = tf.searchsorted(tf.gather(words.row_ids, cells[:, 0]), tf.range(tf.size(words.splits)))
    indices = tf.gather(splits, string_ids)[..., None] + tf.range(_CATEGORY_PIECES)
    stops = tf.gather(splits, string_ids + 1)[..., None]
    return tf.where(indices < stops, tf.gather(ids, indices), 0)
