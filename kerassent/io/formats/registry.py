"""The reader of each format, and the detection of a file's format."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from kerassent.errors import KerassentError
from kerassent.io.column_names import is_text_name
from kerassent.io.formats import (
    conll,
    delimited,
    doccano,
    excel,
    json_table,
    label_studio,
    lines,
    marked_lines,
    parquet,
    semeval_xml,
    triplet_lines,
)
from kerassent.io.input_file import InputFile
from kerassent.io.options import NO_DELIMITER, ReadOptions
from kerassent.io.records import Reader, RowUnit

_READERS: dict[str, Callable[[InputFile, ReadOptions, RowUnit], Reader]] = {
    "csv": delimited.open_delimited,
    "excel": excel.open_excel,
    "parquet": parquet.open_parquet,
    "json": json_table.open_json,
    "jsonl": json_table.open_json,
    "lines": lines.open_lines,
    "xml": semeval_xml.open_xml,
    "marked": marked_lines.open_marked_lines,
    "rated": marked_lines.open_rated_lines,
    "triplets": triplet_lines.open_triplet_lines,
    "conll": conll.open_conll,
    "doccano": doccano.open_doccano,
    "label-studio": label_studio.open_label_studio,
}
_SUFFIX_FORMATS = {
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".conll", ".iob", ".bio", ".atepc"), "conll"),
    ".parquet": "parquet",
}
_UNSUPPORTED_SUFFIXES = (".numbers", ".pdf", ".doc", ".docx", ".rtf", ".sav")


def open_reader(file: InputFile, options: ReadOptions, unit: RowUnit) -> Reader:
    """Resolve the options of `file`, and return its reader."""
    name = options.format or _SUFFIX_FORMATS.get(file.suffix) or _detect_format(file, options, unit)
    reader = _READERS[name](file, options, unit)
    options, details = replace(reader.options, format=reader.options.format or name), reader.details
    if name not in ("excel", "parquet"):
        options = replace(options, encoding=file.encoding)
        # ASCII is a subset of UTF-8, which is the name that users know.
        label = re.sub(r"(?i)^(ascii|utf-8(-sig)?)$", "UTF-8", file.encoding)
        details = [label, *details]
    return replace(reader, options=options, details=details)


def _detect_format(file: InputFile, options: ReadOptions, unit: RowUnit) -> str:
    """Detect a format by content: research files end in .txt, .raw, .seg or .dat alike."""
    if file.suffix in _UNSUPPORTED_SUFFIXES:
        raise KerassentError(f"{file}: {file.suffix} is not supported. Save it as .xlsx or .csv.")
    if options.delimiter or options.header_row:
        return "csv"
    head = [line.strip() for _, line in islice(lines.iter_lines(file), 20)]
    first_line = "".join(head[:1])
    if marked_lines.TARGET_MARKER in first_line:
        return "marked"
    if marked_lines.RATING_MARKER in first_line:
        return "rated"
    if re.search(r"####\s*\[\s*[(\[\]]", first_line):
        return "triplets"
    if len(head) > 1 and all(map(conll.parse_token, head)):
        return "conll"
    if re.match(r'\[?\s*\{\s*("|$)|\[$', first_line):
        return "json"
    if first_line.startswith("<?xml") or (first_line.startswith("<") and file.suffix != ".txt"):
        return "xml"
    return "csv" if unit != "texts" or _has_header(file, options) else "lines"


def _has_header(file: InputFile, options: ReadOptions) -> bool:
    """Return whether a text file is a table, as opposed to one review per line."""
    if (layout := delimited.detect_layout(file, options)) is None:
        return False
    header = layout.header
    if layout.delimiter == NO_DELIMITER:
        name = header.names[0]
        is_name = name == options.columns.text or (is_text_name(name) and " " not in name)
        return header.row.number == 1 and is_name
    is_regular = layout.regularity > 0.9 and (header.score > 0 or layout.delimiter == "\t")
    return is_regular or (header.score > 1 and not header.title_count)
