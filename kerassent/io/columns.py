"""Assignment of a table's columns to roles, and conversion of its rows to examples."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from statistics import fmean
from typing import Any

import pandas as pd

from kerassent.errors import KerassentError
from kerassent.io.cells import get_strings, parse_offset
from kerassent.io.column_names import (
    AUXILIARY_ROLE_NAMES,
    ROLE_NAMES,
    count_words,
    is_metadata_name,
    is_text_name,
    normalize_column_name,
)
from kerassent.io.formulas import unescape_formula
from kerassent.io.options import Columns
from kerassent.schema.examples import BAD_OFFSET, NO_OFFSET, Example
from kerassent.schema.labels import normalize_label

type Roles = dict[str, Hashable]

_SAMPLE_SIZE = 200
_MIN_PROSE_WORDS = 2  # a column is prose if its mean word count is greater


def find_column(frame: pd.DataFrame, name: Hashable, source: str, parameter: str) -> Hashable:
    """Return the column called `name`, ignoring case and separators if no name is identical.

    Args:
        frame: The table, or its first rows.
        name: The name that the user gave.
        source: The table's name, for error messages.
        parameter: The parameter that held `name`, for error messages.
    """
    if list(frame.columns).count(name) == 1:
        return name
    if (column := _match_column(frame.columns, [name], source, parameter)) is None:
        raise KerassentError(
            f"{source}: `{parameter}` is {name!r}, but the columns are {_format(frame.columns)}."
        )
    return column


def find_roles(
    frame: pd.DataFrame, columns: Columns, source: str, required: Collection[str] = ("aspect",)
) -> Roles:
    """Map each role that `frame` has to its column.

    Args:
        frame: The table, or its first rows.
        columns: The names that the user gave.
        source: The table's name, for error messages.
        required: `"aspect"` and `"label"`, if they must be present. The text always must.
    """
    roles: Roles = {
        role: find_column(frame, name, source, f"{role}_column")
        for role, name in columns.get_names().items()
    }
    has_named_offsets = "start" in roles or "end" in roles

    def assign_default_names(role_names: dict[str, tuple[str, ...]]) -> None:
        for role, names in role_names.items():
            if role not in roles:
                unassigned = [column for column in frame.columns if column not in roles.values()]
                column = _match_column(unassigned, names, source, f"{role}_column")
                if column is not None:
                    roles[role] = column

    assign_default_names(ROLE_NAMES)
    if not has_named_offsets and not _has_offsets(frame, roles):
        roles = {role: column for role, column in roles.items() if role not in ("start", "end")}
    if "text" not in roles:
        candidates = [column for column in frame.columns if column not in roles.values()]
        # Beside an aspect column, "opinion" is the text only if no other name suggests one.
        if sum(map(is_text_name, candidates)) > 1:
            candidates = [c for c in candidates if normalize_column_name(c) != "opinion"]
        roles["text"] = _detect_text_column(frame, candidates, source)
    assign_default_names(AUXILIARY_ROLE_NAMES)
    if "aspect" in required and not roles.keys() & {"aspect", "category", "start"}:
        raise KerassentError(
            f"{source}: found no aspect or category column among {_format(frame.columns)}. "
            "Set `aspect_column`, or use analyze to extract the aspects."
        )
    if "label" in required and "label" not in roles:
        raise KerassentError(
            f"{source}: found no label column among {_format(frame.columns)}. Set `label_column`."
        )
    return roles


def _match_column(
    columns: Iterable[Hashable], names: Iterable[Hashable], source: str, parameter: str
) -> Hashable | None:
    """Return the column that matches the earliest of `names`."""
    # The header parser numbers repeated names, as in "text (2)".
    keys = [(re.sub(r" \(\d+\)$", "", normalize_column_name(c)), c) for c in columns]
    for name in map(normalize_column_name, names):
        matches = [column for key, column in keys if key == name]
        if len(matches) > 1:
            raise KerassentError(
                f"{source}: two columns have the same name: {_format(matches)}. "
                f"Rename one, or set `{parameter}`."
            )
        if matches:
            return matches[0]
    return None


def _detect_text_column(frame: pd.DataFrame, candidates: list[Hashable], source: str) -> Hashable:
    """Return the only column named like a text, or else the only column of prose."""
    samples = {column: _sample_values(frame, column) for column in candidates}
    word_counts = {c: fmean(map(count_words, values)) for c, values in samples.items() if values}
    textual = [c for c, count in word_counts.items() if count and not is_metadata_name(c)]
    prose = [column for column in textual if word_counts[column] > _MIN_PROSE_WORDS]
    if named := [column for column in textual if is_text_name(column)]:
        # Single words under a name such as "feedback" may be labels.
        choices = [column for column in named if word_counts[column] > 1] or named + prose
    elif len(prose) == 1:
        # Long values that repeat, such as product names, may stand beside short reviews.
        distinct_count = len(set(samples[prose[0]]))
        choices = prose + [
            column
            for column in textual
            if word_counts[column] > 1 and len(set(samples[column])) > 2 * distinct_count
        ]
    else:
        choices = prose or textual or [column for column in candidates if is_text_name(column)]
    if not choices and len(candidates) == 1 and (len(frame.columns) == 1 or frame.empty):
        choices = candidates
    if len(choices) == 1:
        return choices[0]
    problem = "several columns could be the text:" if choices else "found no text column among"
    raise KerassentError(
        f"{source}: {problem} {_format(choices or frame.columns)}. Set `text_column`."
    )


def _sample_values(frame: pd.DataFrame, column: Hashable) -> list[str]:
    """Return the first non-blank values of a column, truncated."""
    for rows in (frame.head(_SAMPLE_SIZE), frame):
        if values := [value[:500] for value in get_strings(rows, column) if value.strip()]:
            break
    return values[:_SAMPLE_SIZE]


def _has_offsets(frame: pd.DataFrame, roles: Roles) -> bool:
    """Return False if `start` and `end` are missing or hold other data, such as dates."""
    if not {"start", "end"} <= roles.keys():
        return False
    offsets = [parse_offset(value) for value in _sample_values(frame, roles["start"])]
    return offsets.count(BAD_OFFSET) <= sum(offset >= 0 for offset in offsets)


def _format(columns: Iterable[Hashable], limit: int = 30) -> str:
    names = [f"{column!r:.80}" for column in columns]
    return ", ".join(names[:limit]) + (", ..." if len(names) > limit else "")


def extract_nested_fields(frame: pd.DataFrame) -> dict[str, tuple[Hashable, ...]]:
    """Map the dotted name of each common field in columns of objects to its key path."""

    def iter_paths(value: Any, path: tuple[Hashable, ...]) -> Iterable[tuple[Hashable, ...]]:
        if isinstance(value, dict):
            for key, item in value.items():
                yield from iter_paths(item, (*path, key))
        elif len(path) > 1:
            yield path

    counts = Counter(
        path
        for column, values in frame.head(_SAMPLE_SIZE).items()
        for value in values.tolist()
        if isinstance(value, dict)
        for path in iter_paths(value, (column,))
    )
    return {".".join(map(str, path)): path for path, _ in counts.most_common(100)}


def to_fields(frame: pd.DataFrame, roles: Roles) -> dict[str, list[Any]]:
    """Convert a table to one list for each of `Example`'s text, aspect, span and label fields."""
    fields: dict[str, list[Any]] = {
        role: get_strings(frame, roles.get(role)) for role in ROLE_NAMES
    }
    for role, parse in (
        ("start", parse_offset),
        ("end", parse_offset),
        ("label", normalize_label),
        ("category", str.strip),
        ("aspect", lambda value: unescape_formula(value).strip()),
    ):
        parsed = {value: parse(value) for value in set(fields[role])}
        fields[role] = [parsed[value] for value in fields[role]]
    texts, aspects, starts, ends = (fields[role] for role in ("text", "aspect", "start", "end"))
    if "category" in roles:
        # SemEval writes an implicit aspect as NULL at 0..0, and tables made from it do the same.
        for index, category in enumerate(fields["category"]):
            if category and (aspects[index] == "NULL" or ends[index] == 0):
                aspects[index], starts[index], ends[index] = "", NO_OFFSET, NO_OFFSET
    if "ordinal" in roles:
        for index, ordinal in enumerate(map(parse_offset, get_strings(frame, roles["ordinal"]))):
            if ordinal != NO_OFFSET and aspects[index] and starts[index] == NO_OFFSET:
                starts[index], ends[index] = _find_occurrence(texts[index], aspects[index], ordinal)
    return fields


def _find_occurrence(text: str, term: str, ordinal: int) -> tuple[int, int]:
    """Locate a term as SetFit does: `ordinal` counts case-sensitive substrings from zero."""
    start = -1
    for _ in range(ordinal + 1):
        if (start := text.find(term, start + 1)) < 0:
            break
    return (start, start + len(term)) if start >= 0 else (BAD_OFFSET, BAD_OFFSET)


def to_examples(frame: pd.DataFrame, roles: Roles, source: str) -> list[Example]:
    """Convert each row to an `Example` whose origin names `source` and the row."""
    fields = to_fields(frame, roles)
    fields["rewrite_of"] = get_strings(frame, "rewrite_of")
    fields["origin"] = [f"{source}, {frame.index.name or 'index'} {key}" for key in frame.index]
    rows = zip(*fields.values(), strict=True)
    return [Example(**dict(zip(fields, row, strict=True))) for row in rows]
