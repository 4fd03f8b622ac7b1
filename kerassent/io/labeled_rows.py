"""Validation of labelled rows, and resolution of their spans."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from difflib import get_close_matches

import pandas as pd

from kerassent.errors import raise_row_errors
from kerassent.io.cells import get_strings, parse_offset
from kerassent.io.columns import Roles
from kerassent.io.conversion import find_implied_categories, find_term
from kerassent.io.triplets import find_phrase
from kerassent.schema.documents import Span
from kerassent.schema.examples import NO_OFFSET, Example, normalize_text
from kerassent.schema.labels import merge_label_aliases


def validate_labels(examples: list[Example], required: Collection[str]) -> None:
    """Merge the aliases of each label in place, and raise on blank or misspelled labels."""
    if "label" in required:
        raise_row_errors(
            [
                f"{example.origin}: the label is blank."
                for example in examples
                if not (example.label or ("aspect" in required and example.is_bare))
            ]
        )
    classes = merge_label_aliases({example.label for example in examples})
    for example in examples:
        example.label = classes[example.label]
    corrections = _find_misspellings(Counter(example.label for example in examples))
    raise_row_errors(
        [
            f"{example.origin}: the label {example.label!r} looks like a misspelling of "
            f"{corrections[example.label]!r}."
            for example in examples
            if example.label in corrections
        ]
    )


def _find_misspellings(counts: Counter[str]) -> dict[str, str]:
    """Map each label to a nearly identical one that is at least ten times as frequent."""
    frequent = counts.most_common(20)
    return {
        label: match
        for label, count in counts.items()
        if label.isalpha()
        for match in get_close_matches(label, [c for c, n in frequent if n >= 10 * count], 1, 0.85)
        if abs(len(match) - len(label)) <= 1  # "unhelpful" is not a misspelling of "helpful"
    }


def resolve_repeated_terms(examples: list[Example]) -> None:
    """Assign spans, in place, to rows that give one term in one text different labels.

    The n-th row takes the n-th mention. If the counts differ, the rows contradict each other.
    """
    groups: dict[tuple[str, str, str], list[Example]] = defaultdict(list)
    for example in examples:
        if example.aspect and example.start == NO_OFFSET:
            groups[example.text, normalize_text(example.aspect), example.category].append(example)
    errors = []
    for (text, term, _), rows in groups.items():
        if len({row.label for row in rows}) == 1:
            continue
        pattern = r"\s+".join(map(re.escape, rows[0].aspect.split()))
        # Scripts without spaces have no word boundaries.
        bounded = rf"(?<!\w){pattern}(?!\w)" if term.isascii() or " " in text else pattern
        mentions = list(re.finditer(bounded, text, re.IGNORECASE))
        if len(mentions) == len(rows):
            for row, mention in zip(rows, mentions, strict=True):
                row.aspect, (row.start, row.end) = mention[0], mention.span()
        elif mentions:  # without a mention, the value is a category
            errors += [
                f"{row.origin}: {len(rows)} rows label {row.aspect!r} differently, but the text "
                f"mentions it {len(mentions)} time{'s' * (len(mentions) > 1)}. Add start and end "
                "columns, or keep one row per mention."
                for row in rows
            ]
    raise_row_errors(errors)


def merge_opinion_rows(examples: list[Example]) -> list[Example]:
    """Reduce one row per opinion to one per aspect.

    An aspect whose opinions disagree keeps its span and loses its label. An implicit aspect
    without a category is dropped, because a classifier has no input for it.
    """
    merged: dict[tuple[str, str, str, int], Example] = {}
    for example in examples:
        if example.has_term or example.category or example.is_bare:
            key = (example.text, example.aspect, example.category, example.start)
            if merged.setdefault(key, example).label != example.label:
                merged[key] = replace(merged[key], label="")
    return list(merged.values())


def locate_opinions(
    examples: list[Example], frame: pd.DataFrame, roles: Roles
) -> list[Span | None]:
    """Return each row's opinion span: the given one, or else the phrase nearest to the term."""
    spans, errors = [], []
    for example, phrase, start, end in zip(
        examples,
        map(str.strip, get_strings(frame, roles.get("opinion"))),
        map(parse_offset, get_strings(frame, roles.get("opinion_start"))),
        map(parse_offset, get_strings(frame, roles.get("opinion_end"))),
        strict=True,
    ):
        text, span = example.text, None
        if (start, end) != (NO_OFFSET, NO_OFFSET):
            span = Span(start, end)
            if not (0 <= start < end <= len(text) and phrase in ("", text[start:end])):
                errors.append(
                    f"{example.origin}: opinion_start and opinion_end do not select the opinion. "
                    "Offsets count characters, and the end is exclusive."
                )
        elif phrase not in ("", "NULL"):
            term = find_term(example)
            if not (span := find_phrase(text, phrase, term.start if term else 0)):
                errors.append(f"{example.origin}: the opinion {phrase!r:.60} is not in the text.")
        spans.append(span)
    raise_row_errors(errors)
    return spans


def validate_terms(examples: list[Example]) -> None:
    """Raise on each term that is not in its text, unless the aspects are categories."""
    categories = find_implied_categories(examples)
    raise_row_errors(
        [
            f"{example.origin}: the term {example.aspect or (example.start, example.end)!r:.60} "
            "is not in the text."
            for example in examples
            if example.has_term and example.aspect not in categories and not find_term(example)
        ]
    )
