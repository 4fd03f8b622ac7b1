"""The text columns of a table, their polarities, and the part of each text that is analyzed."""

import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

from kerassent.errors import KerassentError
from kerassent.io.cells import get_strings
from kerassent.io.columns import normalize_column_name
from kerassent.io.options import ReadOptions
from kerassent.io.readers import Source, open_table
from kerassent.io.table import Table

type ColumnNames = str | Sequence[str] | None

_NOUN = r"(?:reviews?|comments?|feedback|text|points?)"
_QUESTION = r"what (?:did|do) you {0}(?: best| most| the most)?(?: about .*)?\??"
_POLARITY_COLUMN_NAMES = {
    "positive": re.compile(
        rf"(?:{_NOUN} ?)?(?:pros|liked|likes|positives|advantages)|positive ?{_NOUN}"
        rf"|{_NOUN} ?positive|{_QUESTION.format('like')}"
    ),
    "negative": re.compile(
        rf"(?:{_NOUN} ?)?(?:cons|disliked|dislikes|negatives|disadvantages)|negative ?{_NOUN}"
        rf"|{_NOUN} ?negative|{_QUESTION.format('(?:dislike|not like|like least)')}"
    ),
}
_MAIN_COLUMN_NAME = re.compile(r"text|review|review ?(?:text|body)|body|content|comments?")
_SAMPLE_ROW_COUNT = 1000

# What a reviewer, or a site's export, writes in a pros or cons field that has no content.
_PLACEHOLDER = re.compile(
    r"(?:(?:i|we|there|is|are|was|were|have|had|honestly|absolutely|really) )*"
    r"(?:nothing|none|nil|n ?a|no|nope|not (?:much|any|a thing|applicable)"
    r"|(?:can ?t|cannot|couldn t) (?:think of|find|fault) (?:any|anything)"
    r"|no(?: real| major)? "
    r"(?:negative|positive|con|pro|complaint|issue|problem|downside|comment)s?)"
    r"(?: (?:really|much|yet|so far|at all|major|negative|bad|in particular|to speak of"
    r"|to (?:say|report|mention|add|dislike|complain about|complain)|comes to mind"
    r"|(?:that )?i can think of|at (?:the moment|this time)|cons|negatives))*"
)
_MAX_PLACEHOLDER_LENGTH = 80
_TRANSLATION_MARKER, _ORIGINAL_MARKER = "(Translated by Google)", "(Original)"


def select_text_columns(
    table: Table,
    text: ColumnNames = None,
    pros: ColumnNames = None,
    cons: ColumnNames = None,
    exclude: Collection[Hashable] = (),
) -> dict[Hashable, str | None]:
    """Select the columns to analyze, and determine the polarity that each implies.

    If no column is named, columns with names such as `pros` or `Negative_Review` are selected,
    together with a column named like `review`. Without those, the reader detects one column.

    Args:
        table: The opened input.
        text: The names of text columns. A name such as `cons` implies a polarity here too.
        pros: The names of columns that list what the reviewer liked.
        cons: The names of columns that list what the reviewer disliked.
        exclude: Columns that have another role and are never detected as text.

    Returns:
        "positive", "negative" or `None` for each selected column.
    """
    columns = {
        (column := table.find_column(name, "text_column")): _infer_polarity(column)
        for name in to_name_list(text if text or pros or cons else table.options.columns.text)
    }
    pros_columns = [table.find_column(name, "pros_column") for name in to_name_list(pros)]
    cons_columns = [table.find_column(name, "cons_column") for name in to_name_list(cons)]
    if shared := [column for column in pros_columns if column in cons_columns]:
        raise KerassentError(f"The column {shared[0]!r} is both `pros_column` and `cons_column`.")
    columns |= dict.fromkeys(pros_columns, "positive") | dict.fromkeys(cons_columns, "negative")
    if columns:
        return columns
    candidates = {
        column: polarity
        for column in table.head.columns
        if column not in exclude
        and (
            (polarity := _infer_polarity(column))
            or _MAIN_COLUMN_NAME.fullmatch(normalize_column_name(column))
        )
        and _contains_phrases(table, column)
    }
    return candidates if any(candidates.values()) else {table.find_text_column(exclude): None}


def open_reviews(source: Source, options: ReadOptions | None, *text_columns: ColumnNames) -> Table:
    """Open `source`. The first name in `text_columns` identifies its header row and its sheet."""
    options = options or ReadOptions()
    if names := [name for each in text_columns for name in to_name_list(each)]:
        options = replace(options, columns=replace(options.columns, text=names[0]))
    return open_table(source, options, "texts")


def to_name_list(names: ColumnNames) -> list[str]:
    """Convert one column name, several or `None` to a list."""
    return [names] if isinstance(names, str) else list(names or ())


def is_placeholder(text: str) -> bool:
    """Return whether `text` only says that there is nothing to list, as "No Negative" does."""
    if len(text) > _MAX_PLACEHOLDER_LENGTH:
        return False
    return bool(_PLACEHOLDER.fullmatch(" ".join(re.findall(r"\w+", text.casefold()))))


def select_translation(text: str) -> tuple[int, str]:
    """Return the offset and the text of the translated half of a Google review.

    Google puts the translation first or last. Any other text is returned whole, at offset 0.
    """
    if (marker_start := text.find(_TRANSLATION_MARKER)) < 0:
        return 0, text
    start = marker_start + len(_TRANSLATION_MARKER)
    translation = text[start:].partition(_ORIGINAL_MARKER)[0]
    return (start, translation) if translation.strip() else (0, text[:marker_start])


def _infer_polarity(column: Hashable) -> str | None:
    name = re.sub(r"[-. ]+", " ", normalize_column_name(column))
    patterns = _POLARITY_COLUMN_NAMES.items()
    return next((polarity for polarity, pattern in patterns if pattern.fullmatch(name)), None)


def _contains_phrases(table: Table, column: Hashable) -> bool:
    """Distinguish a text column from a count of `likes` or a Boolean `liked`."""
    values = get_strings(table.head.head(_SAMPLE_ROW_COUNT), column)
    return any(re.search(r"[^\W\d_]{6}|[^\W\d_]{2}\W+[^\W\d_]{2}", value) for value in values)
