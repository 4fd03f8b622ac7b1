"""Label Studio's JSON and JSON-MIN exports of span labelling projects."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pandas as pd

from kerassent.io.cells import get_strings
from kerassent.io.columns import find_roles
from kerassent.io.formats.annotated import (
    AnnotatedText,
    convert_utf16_offsets,
    make_annotated_reader,
    make_span_annotation,
    select_last_annotations,
)
from kerassent.io.formats.json_entries import Entry, load_entries
from kerassent.io.input_file import InputFile
from kerassent.io.options import Columns, ReadOptions
from kerassent.io.records import Reader, RowUnit

_EXPORT_KEYS = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}


def is_export(keys: Collection[str], list_samples: dict[str, Any]) -> bool:
    """Return whether JSON objects are Label Studio's, given their keys and non-empty lists."""
    is_full = "data" in keys and "annotations" in keys
    return is_full or any(_is_region(values[0]) for values in list_samples.values())


def open_label_studio(file: InputFile, options: ReadOptions, unit: RowUnit) -> Reader:
    """Read the labelled spans of each task's ground-truth annotation, or else of its last."""
    entries = load_entries(file, options)
    tasks = list(entries.iterate())
    data = pd.DataFrame([_get_data(fields) for _, fields, _ in tasks], dtype=object)
    text_key = find_roles(data, Columns(text=options.columns.text), str(file), ())["text"]
    texts = select_last_annotations(
        (task[1].get("id"), _parse_task(task, text))
        for task, text in zip(tasks, get_strings(data, text_key), strict=True)
    )
    options = replace(options, format="label-studio", columns=Columns())
    columns = ("aspect", "start", "end", "label")
    return make_annotated_reader(
        lambda: texts, options, unit, "Label Studio", entries.index_name, columns
    )


def _is_region(value: Any) -> bool:
    return isinstance(value, dict) and {"start", "end", "labels"} <= value.keys()


def _get_data(task: dict[str, Any]) -> dict[str, str]:
    """Return the string fields of the imported row. JSON-MIN mixes them with its own."""
    data = task["data"] if isinstance(task.get("data"), dict) else task
    return {k: v for k, v in data.items() if isinstance(v, str) and k not in _EXPORT_KEYS}


def _get_regions(task: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Return a task's labelled regions, or `None` if it has no submitted annotation."""
    if "annotations" not in task:  # JSON-MIN, where the project names the key of the regions
        lists = (value for value in task.values() if isinstance(value, list))
        regions = [region for values in lists for region in values if _is_region(region)]
        return regions if regions or task.get("annotation_id") else None
    submitted = [each for each in task["annotations"] or () if not each.get("was_cancelled")]
    if not submitted:
        return None
    annotation = next((each for each in submitted if each.get("ground_truth")), submitted[-1])
    return [each["value"] for each in annotation["result"] if _is_region(each.get("value"))]


def _parse_task(entry: Entry, text: str) -> AnnotatedText:
    number, task, error = entry
    try:
        if error or (regions := _get_regions(task)) is None:
            return AnnotatedText(number, text, None, error)
        return AnnotatedText(number, text, [_parse_region(text, region) for region in regions])
    except ValueError as region_error:
        return AnnotatedText(number, text, None, f"{region_error}.")
    except AttributeError, KeyError, TypeError:
        return AnnotatedText(number, text, None, "not a Label Studio task with labelled spans.")


def _parse_region(text: str, region: dict[str, Any]) -> dict[str, Any]:
    start, end, labels = region["start"], region["end"], region["labels"]
    term = (region.get("text") or text[start:end]).strip()
    if text[start:end].strip() != term:  # the unit of offsets depends on the editor's version
        start, end = convert_utf16_offsets(text, start, end)
    if text[start:end].strip() != term:
        raise ValueError(f"the span {start}:{end} selects {text[start:end]!r}, not {term!r}")
    if len(labels) != 1:
        raise ValueError(f"expected one label for {term!r}; got {labels!r}")
    return make_span_annotation(text, start, end, labels[0])
