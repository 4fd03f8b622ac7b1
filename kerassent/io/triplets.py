"""The `text####[...]` line format of ASTE, DMASTE and M-ABSA."""

import ast
import re
import warnings
from collections.abc import Sequence
from functools import cache

from kerassent.errors import KerassentError
from kerassent.schema.documents import Annotation, Span
from kerassent.schema.labels import POLARITIES, get_polarity_names

SEPARATOR = "####"


@cache
def parse_polarity(label: str) -> str:
    """Return the full name for `POS`, `Positive` and the like, or `""` for any other label."""
    (name,) = get_polarity_names([label.strip().lower()]).values()
    return name if name in POLARITIES else ""


def find_word_spans(text: str) -> list[Span]:
    """Return the span of each whitespace-separated word."""
    return [Span(*match.span()) for match in re.finditer(r"\S+", text)]


def find_phrase(text: str, phrase: str, near: int = 0) -> Span | None:
    """Return the occurrence of `phrase` closest to offset `near`, or `None` if there is none.

    Case is ignored. A whole-word occurrence takes precedence over one inside a word.
    """
    folded_text, folded_phrase = _fold_case(text), _fold_case(phrase.strip())
    spans, start = [], -1
    while folded_phrase and (start := folded_text.find(folded_phrase, start + 1)) >= 0:
        spans.append(Span(start, start + len(folded_phrase)))

    def rank_span(span: Span) -> tuple[bool, int]:
        neighbors = text[max(span.start - 1, 0) : span.start] + text[span.end : span.end + 1]
        return any(map(str.isalnum, neighbors)), abs(span.start - near)

    return min(spans, key=rank_span, default=None)


def _fold_case(text: str) -> str:
    # U+0130 is the only character whose lowercase form is longer, which would shift offsets.
    return text.replace("\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "i").lower()


def parse_triplet_line(line: str, origin: str) -> tuple[str, tuple[Annotation, ...]]:
    """Parse one line into its text and annotations.

    A tuple is either `(term word indices, opinion word indices, polarity)`, where `[-1]` is an
    implicit aspect, or the strings `(term, category, polarity)` with an optional opinion, where
    `NULL` is implicit.

    Args:
        line: The text, `####` and a Python list of tuples. Further fields are ignored.
        origin: The file and line number, for error messages.

    Returns:
        The text and one annotation for each distinct tuple.

    Raises:
        KerassentError: If the line is malformed or a tuple refers to words not in the text.

    Example:
        >>> parse_triplet_line("Good tea####[([1], [0], 'POS')]", "line 1")[1][0].aspect
        Span(start=5, end=8)
    """
    text, _, fields = line.partition(SEPARATOR)
    text = text.strip()
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            tuples = ast.literal_eval(fields.partition(SEPARATOR)[0].strip())
        words = find_word_spans(text)
        annotations = [
            _parse_strings(text, *values)
            if isinstance(values[0], str)
            else _parse_indices(words, *values)
            for values in tuples
        ]
    except (SyntaxError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise KerassentError(
            f"{origin}: expected text{SEPARATOR}[(term, opinion, polarity), ...] ({error})."
        ) from None
    return text, tuple(dict.fromkeys(annotations))


def _parse_indices(
    words: Sequence[Span], term: Sequence[int], opinion: Sequence[int], polarity: str
) -> Annotation:
    def get_span(indices: Sequence[int]) -> Span | None:
        if min(indices, default=-1) < 0:
            return None
        return Span(words[min(indices)].start, words[max(indices)].end)

    opinions = (span,) if (span := get_span(opinion)) else ()
    return Annotation(get_span(term), opinions, polarity=parse_polarity(polarity))


def _parse_strings(
    text: str, term: str, category: str, polarity: str, opinion: str = "NULL"
) -> Annotation:
    def get_span(phrase: str, near: Span | None) -> Span | None:
        if phrase == "NULL":
            return None
        if span := find_phrase(text, phrase, near.start if near else 0):
            return span
        raise ValueError(f"{phrase!r} is not in the text")

    # Of repeated phrases, select the term and the opinion that are closest to each other.
    aspect = get_span(term, get_span(opinion, None))
    opinions = (span,) if (span := get_span(opinion, aspect)) else ()
    return Annotation(aspect, opinions, category, parse_polarity(polarity))
