"""Flattening of formats that nest annotations in texts into rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from kerassent.io.options import ReadOptions
from kerassent.io.records import Reader, Record, RowUnit, make_chunks

ANNOTATION_COLUMNS = ("aspect", "category", "start", "end", "label")


class AnnotatedText(NamedTuple):
    """A text with its annotations.

    Attributes:
        number: The number of its line, entry or sentence in the file.
        annotations: The cells of each annotation, by column. `None` if nobody has annotated the
            text, which differs from an annotator finding no aspect in it.
    """

    number: int
    text: str
    annotations: list[dict[str, Any]] | None
    error: str | None = None


def make_annotated_reader(
    iter_texts: Callable[[], Iterable[AnnotatedText]],
    options: ReadOptions,
    unit: RowUnit,
    description: str,
    index_name: str,
    columns: Sequence[str] = ANNOTATION_COLUMNS,
) -> Reader:
    """Build the reader of an annotated format, with one row per `unit`."""
    columns = () if unit == "texts" else columns
    skipped: Counter[str] = Counter()

    def iter_records() -> Iterator[Record]:
        for number, text, annotations, error in iter_texts():
            if error or unit == "texts" or (annotations == [] and unit == "both"):
                annotations = [{}]
            elif not annotations:
                skipped["unannotated text"] += 1
            for annotation in annotations or ():
                yield number, [text, *(annotation.get(column, "") for column in columns)], error

    names = ["text", *columns]
    return Reader(
        options, lambda: make_chunks(iter_records(), names, index_name), [description], skipped
    )


def make_span_annotation(text: str, start: int, end: int, label: object) -> dict[str, Any]:
    """Return the cells of a labelled span, without the whitespace that a selection may include.

    Raises:
        ValueError: If the span selects no text.
    """
    if not 0 <= start < end <= len(text) or not (term := text[start:end].strip()):
        raise ValueError(f"the span {start}:{end} is blank or outside the text")
    start = text.index(term, start)
    return {"aspect": term, "start": start, "end": start + len(term), "label": label}


def convert_utf16_offsets(text: str, *offsets: int) -> list[int]:
    """Convert offsets in UTF-16 code units, as JavaScript counts them, to code points.

    Raises:
        ValueError: If an offset is outside the text or inside a surrogate pair.
    """
    boundaries = [0, *accumulate(1 + (character > "\uffff") for character in text)]
    if invalid := [offset for offset in offsets if offset not in boundaries]:
        raise ValueError(f"the offset {invalid[0]!r} is not a character boundary in UTF-16 units")
    return [boundaries.index(offset) for offset in offsets]


def select_last_annotations(texts: Iterable[tuple[Any, AnnotatedText]]) -> list[AnnotatedText]:
    """Keep one version of each text, by ID: the last that is annotated. Invalid ones are kept."""
    selected: dict[object, AnnotatedText] = {}
    for identifier, text in texts:
        key = text.number if identifier is None or text.error else (str(identifier), text.text)
        if key not in selected or text.annotations is not None:
            selected[key] = text
    return list(selected.values())
