"""Parsing of JSON and JSON Lines into a stream of objects."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from kerassent.errors import KerassentError, make_choice_error
from kerassent.io.cells import has_surrogates, replace_surrogates
from kerassent.io.column_names import ROLE_NAMES, is_text_name
from kerassent.io.formats.lines import iter_lines, iter_valid_lines
from kerassent.io.input_file import InputFile
from kerassent.io.options import ReadOptions

type Entry = tuple[int, dict[str, Any], str | None]  # the number in the file, object and error

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


class Entries(NamedTuple):
    """The objects of a JSON or JSON Lines file.

    Attributes:
        key: The key path of the list of objects in a JSON document, if it is nested.
    """

    iterate: Callable[[], Iterator[Entry]]
    index_name: str
    key: str | None = None


def is_json_lines(file: InputFile) -> bool:
    """Return whether a file has one JSON value per line, rather than one document."""
    lines = [line.strip() for _, line in islice(iter_lines(file), 2)]
    if not lines or re.match(r"\[\s*(\{|$)|\{$", lines[0]):
        return False
    is_complete = lines[0].startswith("{") and lines[0].endswith("}")
    if file.suffix in (".jsonl", ".ndjson"):
        return len(lines) > 1 or not is_complete or not re.search(r":\s*\[\s*\{", lines[0])
    return is_complete and len(lines) > 1


def load_entries(file: InputFile, options: ReadOptions) -> Entries:
    """Locate the objects of a file. JSON Lines is streamed; a JSON document is loaded whole."""
    if options.format == "jsonl" or (options.format != "json" and is_json_lines(file)):
        return Entries(lambda: _iter_json_lines(file), "line")
    lines: list[str] = []
    for number, line in iter_valid_lines(file):
        lines += [""] * (number - 1 - len(lines))  # keeps the line numbers in errors
        lines.append(line)
    try:
        document = _parse_json("\n".join(lines) or "[]")
    except ValueError as error:
        raise KerassentError(f"{file}: not JSON ({error}).") from None
    key, values = _find_rows(file, document, options.sheet)
    return Entries(lambda: (_make_entry(*item) for item in enumerate(values, 1)), "entry", key)


def _parse_json(source: str) -> Any:
    value = json.loads(source)
    # Truncating a text inside an emoji leaves half of a surrogate pair.
    return replace_surrogates(value) if _SURROGATE_ESCAPE.search(source) else value


def _make_entry(number: int, value: Any) -> Entry:
    if isinstance(value, dict):
        return number, value, None
    if isinstance(value, str):
        return number, {"text": value}, None
    return number, {}, f'expected an object such as {{"text": ...}}; got {value!r:.60}.'


def _iter_json_lines(file: InputFile) -> Iterator[Entry]:
    for number, line in iter_lines(file):
        if has_surrogates(line):
            yield number, {}, file.describe_decoding_error()
            continue
        try:
            yield _make_entry(number, _parse_json(line))
        except (ValueError, RecursionError) as error:
            yield number, {}, f"not JSON ({getattr(error, 'msg', error)}): {line!r:.60}"


def _find_rows(file: InputFile, document: Any, key: str | None) -> tuple[str | None, list[Any]]:
    """Return the key path and the content of a document's list of rows."""
    if not isinstance(document, dict):
        return None, document if isinstance(document, list) else [document]
    lists = dict(_iter_object_lists(document))
    if key is not None:
        if key not in lists:
            raise make_choice_error("`sheet`", key, lists)
        return key, lists[key]
    if any(isinstance(document.get(name), str) for name in ROLE_NAMES["text"]):
        return None, [document]
    keys = [key for key, rows in lists.items() if any(map(is_text_name, rows[0]))]
    if not keys and not any(is_text_name(k) and isinstance(v, str) for k, v in document.items()):
        keys = list(lists)
    if len(keys) > 1:
        raise KerassentError(
            f"{file}: several lists could hold the rows: {', '.join(map(repr, keys[:10]))}. "
            "Set `sheet` to the key of one."
        )
    if keys:
        return keys[0], lists[keys[0]]
    values = list(document.values())
    if all(isinstance(value, list) for value in values) and len(set(map(len, values))) == 1:
        return None, [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if not all(isinstance(value, dict) for value in values):
        return None, [document]
    if any(map(is_text_name, document)) and all(v.keys() == values[0].keys() for v in values):
        # The default layout of `DataFrame.to_json`: an object per column.
        return None, [{name: cells[key] for name, cells in document.items()} for key in values[0]]
    return None, [_repair_arts_span(row) for row in values]


def _iter_object_lists(document: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list]]:
    for key, value in document.items():
        if isinstance(value, dict):
            yield from _iter_object_lists(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield f"{prefix}{key}", value


def _repair_arts_span(row: dict[str, Any]) -> dict[str, Any]:
    """Move an ARTS span to the nearest occurrence of its term, which a few of them miss."""
    match row:
        case {"sentence": str(text), "term": str(term), "from": int(start), "to": int(end)}:
            pattern = r"\s*".join(map(re.escape, "".join(term.split())))
            matches = re.finditer(pattern, text, re.IGNORECASE)
            nearest = min(matches, key=lambda match: abs(match.start() - start), default=None)
            row = row | {"rewrite_of": row.get("id")}
            if nearest is None:  # the rewrite corrected the term's spelling
                return row | {"term": text[start:end]}
            return row | {"from": nearest.start(), "to": nearest.end()}
    return row
