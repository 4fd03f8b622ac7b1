"""doccano's exports of sequence labelling projects."""

from dataclasses import replace
from typing import Any

from kerassent.io.formats.annotated import (
    AnnotatedText,
    convert_utf16_offsets,
    make_annotated_reader,
    make_span_annotation,
    select_last_annotations,
)
from kerassent.io.formats.json_entries import Entry, load_entries
from kerassent.io.input_file import InputFile
from kerassent.io.options import ReadOptions
from kerassent.io.records import Reader, RowUnit

_SPAN_KEYS = ("entities", "label", "labels")


def is_export(list_samples: dict[str, Any]) -> bool:
    """Return whether JSON objects are doccano's, given a non-empty list under each key."""
    return any(_parse_span(list_samples[key][0]) for key in _SPAN_KEYS if key in list_samples)


def open_doccano(file: InputFile, options: ReadOptions, unit: RowUnit) -> Reader:
    """Read labelled spans. A text without spans is unannotated: doccano exports those too."""
    entries = load_entries(file, options)
    texts = select_last_annotations(
        (entry[1].get("id"), _parse_entry(entry)) for entry in entries.iterate()
    )
    options, columns = replace(options, format="doccano"), ("aspect", "start", "end", "label")
    return make_annotated_reader(
        lambda: texts, options, unit, "doccano", entries.index_name, columns
    )


def _parse_span(span: Any) -> tuple[int, int, str] | None:
    match span:
        case [int(start), int(end), str(label)]:
            return start, end, label
        case {"start_offset": int(start), "end_offset": int(end), "label": str(label)}:
            return start, end, label
    return None


def _parse_entry(entry: Entry) -> AnnotatedText:
    number, fields, error = entry
    text = fields.get("text", fields.get("data"))
    if error or not isinstance(text, str):
        return AnnotatedText(number, "", None, error or 'expected a string under "text".')
    annotations = []
    spans: list[Any] = next(
        (fields[key] for key in _SPAN_KEYS if isinstance(fields.get(key), list)), []
    )
    try:
        for span in spans:
            if (parsed := _parse_span(span)) is None:
                raise ValueError(f"expected [start, end, label]; got {span!r:.60}")
            start, end = convert_utf16_offsets(text, *parsed[:2])
            annotations.append(make_span_annotation(text, start, end, parsed[2]))
    except ValueError as span_error:
        return AnnotatedText(number, text, None, f"{span_error}.")
    return AnnotatedText(number, text, annotations or None)
