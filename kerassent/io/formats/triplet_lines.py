"""ASTE triplet files as a table with one row per aspect and opinion."""

from collections.abc import Iterator
from typing import Any

from kerassent.io.formats.annotated import ANNOTATION_COLUMNS, AnnotatedText, make_annotated_reader
from kerassent.io.formats.lines import iter_valid_lines
from kerassent.io.input_file import InputFile
from kerassent.io.options import ReadOptions
from kerassent.io.records import Reader, RowUnit
from kerassent.io.triplets import parse_triplet_line
from kerassent.schema.documents import Annotation


def open_triplet_lines(file: InputFile, options: ReadOptions, unit: RowUnit) -> Reader:
    """Read `text####[(term, opinion, polarity), ...]` lines."""

    def iter_texts() -> Iterator[AnnotatedText]:
        for number, line in iter_valid_lines(file):
            text, annotations = parse_triplet_line(line, f"{file}, line {number}")
            yield AnnotatedText(number, text, [_to_cells(text, each) for each in annotations])

    columns = (*ANNOTATION_COLUMNS, "opinion_start", "opinion_end")
    return make_annotated_reader(iter_texts, options, unit, "triplets", "line", columns)


def _to_cells(text: str, annotation: Annotation) -> dict[str, Any]:
    cells: dict[str, Any] = {"category": annotation.category, "label": annotation.polarity}
    if span := annotation.aspect:
        cells |= {"aspect": text[span.start : span.end], "start": span.start, "end": span.end}
    if annotation.opinions:
        cells["opinion_start"], cells["opinion_end"] = annotation.opinions[0]
    return cells
