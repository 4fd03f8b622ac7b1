"""JSON and JSON Lines as a table with one column per key."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kerassent.errors import raise_row_errors
from kerassent.io.column_names import is_known_name
from kerassent.io.formats import doccano, label_studio
from kerassent.io.formats.json_entries import load_entries
from kerassent.io.input_file import InputFile
from kerassent.io.options import ReadOptions
from kerassent.io.records import Reader, Record, RowUnit, make_chunks

# Above this many distinct keys, the rare ones share one column, so that the table's size stays
# proportional to the file's.
_MAX_COLUMNS = 100
_MIN_KEY_FREQUENCY = 0.05
_RARE_KEYS_COLUMN = "other_fields"


def open_json(file: InputFile, options: ReadOptions, unit: RowUnit) -> Reader:
    """Collect the keys of all objects. An export of an annotation tool goes to its own reader."""
    entries = load_entries(file, options)
    key_counts: Counter[str] = Counter()
    list_samples: dict[str, Any] = {}  # the first non-empty list under each key
    errors: list[str] = []
    entry_count = 0
    for number, fields, error in entries.iterate():
        entry_count += 1
        key_counts.update(fields.keys())
        if error and len(errors) < 10:
            errors.append(f"{file}, {entries.index_name} {number}: {error}")
        if list in map(type, fields.values()):
            for key, value in fields.items():
                if type(value) is list and value:
                    list_samples.setdefault(key, value)
    if not key_counts:
        raise_row_errors(errors)
    if unit != "texts" and options.format is None:
        if label_studio.is_export(key_counts.keys(), list_samples):
            return label_studio.open_label_studio(file, options, unit)
        if doccano.is_export(list_samples):
            return doccano.open_doccano(file, options, unit)

    given_names = options.columns.get_names().values()
    keys = dict.fromkeys(
        key
        for key, count in key_counts.items()
        if len(key_counts) <= _MAX_COLUMNS
        or count >= max(2, _MIN_KEY_FREQUENCY * entry_count)
        or key in given_names
        or is_known_name(key)
    )
    has_rare_keys = len(keys) < len(key_counts)
    if has_rare_keys:
        keys.pop(_RARE_KEYS_COLUMN, None)

    def iter_records() -> Iterator[Record]:
        for number, fields, error in entries.iterate():
            cells = list(map(fields.get, keys))
            if has_rare_keys:
                rare_fields = {key: value for key, value in fields.items() if key not in keys}
                cells.append(json.dumps(rare_fields, ensure_ascii=False) if rare_fields else None)
            yield number, cells, error

    names = [*keys, *[_RARE_KEYS_COLUMN] * has_rare_keys]
    is_lines = entries.index_name == "line"
    details = ["JSON Lines" if is_lines else "JSON"]
    details += [f"list {entries.key!r}"] if entries.key else []
    details += [f"rare keys in {_RARE_KEYS_COLUMN!r}"] if has_rare_keys else []
    return Reader(
        replace(options, format="jsonl" if is_lines else "json", sheet=entries.key),
        lambda: make_chunks(iter_records(), names, entries.index_name),
        details,
    )
