"""Conversion between `Example`s, which hold one aspect each, and `Document`s."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Literal

from kerassent.io.triplets import find_phrase
from kerassent.schema.documents import Annotation, AnnotationScheme, Document, Span
from kerassent.schema.examples import NO_OFFSET, Example
from kerassent.schema.labels import NOT_AN_ASPECT

# If this fraction of a file's `aspect` values is not in the texts, the column holds categories.
_MIN_ABSENT_FRACTION = 0.1
_OPINION_CONVENTION = "aste"  # short spans of opinion words


def group_examples(
    examples: Iterable[Example],
    scheme: AnnotationScheme,
    language: str = "",
    opinions: Sequence[Span | None] = (),
) -> list[Document]:
    """Return one document for each distinct text, in order of first occurrence.

    `opinions` is empty, or has the opinion span of each example.
    """
    annotations: dict[str, dict[Annotation, None]] = {}
    origins: dict[str, str] = {}
    for example, opinion in zip(examples, opinions or repeat(None), strict=False):
        origins.setdefault(example.text, example.origin)
        group = annotations.setdefault(example.text, {})
        if not example.is_bare:
            spans = (opinion,) if opinion else ()
            group[Annotation(find_term(example), spans, example.category, example.label)] = None
    return [
        Document(
            text,
            tuple(each for each in group if each.polarity != NOT_AN_ASPECT),
            scheme,
            language,
            origins[text],
            rejected=tuple(each for each in group if each.polarity == NOT_AN_ASPECT),
        )
        for text, group in annotations.items()
    ]


def find_implied_categories(examples: Sequence[Example]) -> set[str]:
    """Return the `aspect` values that are absent from their texts, if they are frequent."""
    absent = [row.aspect for row in examples if row.aspect and not (row.category or find_term(row))]
    aspect_count = sum(not example.is_bare for example in examples)
    return set(absent) if len(absent) >= _MIN_ABSENT_FRACTION * aspect_count else set()


def infer_documents(
    examples: list[Example], opinions: Sequence[Span | None] = ()
) -> list[Document]:
    """Group the rows of one file by text, with the scheme that the rows imply.

    If the `aspect` column holds categories, a value that is ever absent from its text is a
    category. A file that has no other terms does not annotate terms.
    """
    aspect_count = sum(not example.is_bare for example in examples)
    categories = find_implied_categories(examples)
    has_terms = any(row.aspect not in categories and find_term(row) for row in examples)
    examples = [
        replace(row, category=row.category or row.aspect) if row.aspect in categories else row
        for row in examples
    ]
    if not has_terms:
        examples = [replace(row, aspect="", start=NO_OFFSET, end=NO_OFFSET) for row in examples]
    has_categories = any(example.category for example in examples)
    # Texts alone state that they have no aspects of either kind.
    terms: Literal["all"] | None = "all" if has_terms or not aspect_count else None
    scheme = AnnotationScheme(terms, "", has_categories or not aspect_count)
    if any(opinions):
        scheme = replace(scheme, terms="opinionated", convention=_OPINION_CONVENTION)
    return group_examples(examples, scheme, opinions=opinions)


def find_term(example: Example) -> Span | None:
    """Return the example's span if it is valid, and otherwise search the text for its term."""
    text, term, start, end = example.text, example.aspect, example.start, example.end
    if 0 <= start < end <= len(text) and term in ("", text[start:end]):
        return Span(start, end)
    span = find_phrase(text, term, start)
    return span if span and not _is_inside_word(text, span) else None


def _is_inside_word(text: str, span: Span) -> bool:
    # Only cased letters count, since most scripts without spaces between words have no case.
    neighbors = text[max(span.start - 1, 0) : span.start] + text[span.end : span.end + 1]
    return neighbors.lower() != neighbors.upper()


def flatten_documents(documents: Iterable[Document]) -> list[Example]:
    """Return one example for each distinct aspect, and a bare one for a text without aspects.

    A term whose opinions disagree has no label, like SemEval-2014's `conflict`. An implicit aspect
    without a category is omitted, because a classifier cannot be asked about it.
    """
    examples = []
    for document in documents:
        polarities: dict[tuple[Span | None, str], set[str]] = {}
        for annotation in document.annotations:
            if annotation.aspect or annotation.category:
                key = (annotation.aspect, annotation.category)
                polarities.setdefault(key, set()).add(annotation.polarity)
        for (span, category), labels in polarities.items():
            start, end = span or (NO_OFFSET, NO_OFFSET)
            label = labels.pop() if len(labels) == 1 else ""
            text, origin = document.text, document.origin
            examples.append(Example(text, text[start:end], category, start, end, label, "", origin))
        if not polarities:
            examples.append(Example(document.text, origin=document.origin))
    return examples
