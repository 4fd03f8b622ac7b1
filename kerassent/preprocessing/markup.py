"""Decoding of HTML tags and entities in graph ops, without changing any code-point offset."""

from html.entities import name2codepoint

import numpy as np
import tensorflow as tf
import tensorflow_text

# U+034F is a nonspacing mark. The normalizer deletes it and adds it to the previous word's span.
FILLER = "\N{COMBINING GRAPHEME JOINER}"

_TAG = r"</?[A-Za-z][A-Za-z0-9]*(\s[^<>=]*=[^<>]*)?\s*/?>"
_BLOCK_TAG = r"(?is)</?(br|p|div|li|ul|ol|tr|h[1-6])\b.*"
_ENTITY = r"&(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,7});"
_MARKUP = f"{_TAG}|{_ENTITY}"
_CODE_POINTS = name2codepoint | {"apos": ord("'")}
_MAX_DIGITS = 7


def decode_markup(strings: tf.Tensor) -> tf.Tensor:
    """Replace tags with white space and entities with their characters, padded to equal length.

    A block-level tag such as `<br>` becomes a line break.
    """
    indices = tf.where(tf.strings.regex_full_match(strings, f"(?s).*({_MARKUP}).*"))
    return tf.cond(
        tf.size(indices) > 0,
        lambda: tf.tensor_scatter_nd_update(
            strings, indices, _decode_strings(tf.gather_nd(strings, indices))
        ),
        lambda: strings,
    )


def _decode_strings(strings: tf.Tensor) -> tf.Tensor:
    strings = tf.strings.regex_replace(strings, r"\x00", "\x01")  # regex_split stops at NUL
    segments = tensorflow_text.regex_split(strings, _MARKUP, _MARKUP)
    values = segments.values
    is_tag, is_entity = (tf.strings.regex_full_match(values, each) for each in (_TAG, _ENTITY))
    spaces = tf.strings.regex_replace(values, "(?s).", " ")
    line_breaks = tf.strings.regex_replace(spaces, "^ ", "\n")
    blanks = tf.where(tf.strings.regex_full_match(values, _BLOCK_TAG), line_breaks, spaces)
    indices = tf.where(is_entity)
    decoded = tf.tensor_scatter_nd_update(
        tf.where(is_tag, blanks, values), indices, _decode_entities(tf.gather_nd(values, indices))
    )
    return tf.strings.unsorted_segment_join(decoded, segments.value_rowids(), tf.size(strings))


def _decode_entities(entities: tf.Tensor) -> tf.Tensor:
    """Each entity's character followed by `FILLER`s. An unknown name is left unchanged."""
    names = tf.strings.regex_replace(entities, "[&;]", "")
    name_matches = tf.cast(names[:, None] == list(_CODE_POINTS), tf.int32)
    named = tf.reduce_sum(name_matches * list(_CODE_POINTS.values()), axis=1)
    digits = "0" * _MAX_DIGITS + tf.strings.regex_replace(tf.strings.lower(names), "^#x?", "")
    digits = tf.strings.substr(digits, -_MAX_DIGITS, _MAX_DIGITS)
    digits = tf.cast(tf.io.decode_raw(digits, tf.uint8, fixed_length=_MAX_DIGITS), tf.int32)
    digits -= tf.where(digits >= ord("a"), ord("a") - 10, ord("0"))
    base = tf.where(tf.strings.regex_full_match(names, "#[xX].*"), 16, 10)
    numeric = tf.reduce_sum(digits * base[:, None] ** np.arange(_MAX_DIGITS)[::-1], axis=1)
    code_points = tf.where(tf.strings.regex_full_match(names, "#.*"), numeric, named)
    characters = tf.raw_ops.UnicodeEncode(
        input_values=code_points,
        input_splits=tf.range(tf.size(entities, tf.int64) + 1),
        output_encoding="UTF-8",
    )
    padding = tf.strings.regex_replace(names + ";", ".", FILLER)
    return tf.where(code_points > 0, characters + padding, entities)
