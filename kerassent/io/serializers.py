"""Serialization of frames as CSV, JSON Lines, Excel and Parquet."""

import csv
import json
import logging
import math
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
import pyarrow
import pyarrow.parquet

from kerassent.errors import KerassentError
from kerassent.io.cells import replace_surrogates
from kerassent.io.formulas import escape_formula

type Frames = Iterable[pd.DataFrame]

logger = logging.getLogger("kerassent")

_EXCEL_MAX_ROWS = 1_048_576
_EXCEL_MAX_CELL_LENGTH = 32_767
_EXCEL_MAX_NUMBER = 10**15  # Excel keeps 15 significant digits
# XML cannot hold these characters, and it would normalize a carriage return away.
_XML_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_MAX_STRUCT_FIELDS = 100

_encode_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=str).encode


def to_plain_rows(frame: pd.DataFrame) -> list[tuple[Any, ...]]:
    """Return the rows of `frame` as Python values, with `None` for missing ones."""
    return list(zip(*(_to_values(column) for _, column in frame.items()), strict=True))


def _to_values(column: pd.Series) -> list[Any]:
    if isinstance(column.dtype, pd.ArrowDtype):
        return pyarrow.array(column).to_pylist()
    return column.astype(object).where(column.notna(), None).tolist()


def _to_json(value: Any) -> str:
    try:
        return _encode_json(value)
    except ValueError:  # NaN and infinity are not JSON
        return _encode_json(_replace_non_finite(value))


def _replace_non_finite(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return None
        case list() | tuple():
            return [_replace_non_finite(item) for item in value]
        case dict():
            return {key: _replace_non_finite(item) for key, item in value.items()}
    return value


def stream_json_lines(frames: Frames, stream: TextIO) -> None:
    """Write one JSON object per row to `stream`."""
    for frame in frames:
        names = list(map(str, frame.columns))
        for row in to_plain_rows(frame):
            line = _to_json(dict(zip(names, row, strict=True))) + "\n"
            try:
                stream.write(line)
            except UnicodeEncodeError:
                stream.write(replace_surrogates(line))


def write_json_lines(frames: Frames, path: Path) -> None:
    """Write one JSON object per row to `path`."""
    with path.open("w", encoding="utf-8") as file:
        stream_json_lines(frames, file)


def _iter_grid(
    frames: Frames, convert: Callable[[pd.Series], list[Any]] = _to_values
) -> Iterator[Iterable[Any]]:
    """Yield the header and then the rows, with each column passed through `convert`."""
    names: pd.Index | None = None
    for frame in frames:
        if names is None:
            names = frame.columns
            yield list(map(str, names))
        if not frame.columns.equals(names):
            if len(new_names := frame.columns.difference(names)):
                raise KerassentError(f"The column {new_names[0]!r} is not in the first rows.")
            frame = frame.reindex(columns=names)
        yield from zip(*(convert(column) for _, column in frame.items()), strict=True)


def write_delimited(frames: Frames, path: Path, delimiter: str) -> None:
    """Write UTF-8 delimited text, with formulas escaped and nested values as JSON."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        rows = _iter_grid(frames, _to_delimited_values)
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(map(escape_formula, next(rows, ())))
        writer.writerows(rows)


def _to_delimited_values(column: pd.Series) -> list[Any]:
    values = _to_values(column)
    if column.dtype.kind in "biuf":
        return values
    if isinstance(column.dtype, pd.StringDtype):  # texts repeat once per aspect
        escaped = {text: escape_formula(text) for text in column.dropna().unique().tolist()}
        return list(map(escaped.get, values))
    texts = (_to_json(value) if isinstance(value, dict | list) else value for value in values)
    return [escape_formula(text) if isinstance(text, str) else text for text in texts]


def write_excel(frames: Frames, path: Path) -> None:
    """Write a workbook. Rows beyond a sheet's limit continue on another; long cells are cut."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    truncated_count = 0

    def make_cell(value: Any) -> Any:
        nonlocal truncated_count
        if _is_excel_value(value):
            return value
        text = _to_json(value) if isinstance(value, dict | list) else str(value)
        if len(text) > _EXCEL_MAX_CELL_LENGTH // 2:  # the limit counts UTF-16 units
            units = text.encode("utf-16-le", "replace")
            if len(units) > 2 * _EXCEL_MAX_CELL_LENGTH:
                text = units[: 2 * _EXCEL_MAX_CELL_LENGTH].decode("utf-16-le", "ignore")
                truncated_count += 1
        cell = WriteOnlyCell(sheet, _XML_UNSAFE.sub(" ", text))
        cell.data_type = "s"  # never a formula
        return cell

    rows = _iter_grid(frames)
    try:
        header = next(rows, ())
        sheet.append(list(map(make_cell, header)))
        for index, row in enumerate(rows):
            if index and index % (_EXCEL_MAX_ROWS - 1) == 0:
                sheet = workbook.create_sheet()
                sheet.append(list(map(make_cell, header)))
            sheet.append(list(map(make_cell, row)))
    finally:
        workbook.save(path)  # also removes the sheets' temporary files
    if truncated_count:
        logger.warning(
            f"Truncated {truncated_count:,} cells to Excel's limit of {_EXCEL_MAX_CELL_LENGTH:,} "
            "characters. The other output formats hold them in full."
        )


def _is_excel_value(value: Any) -> bool:
    """Return whether Excel stores `value` exactly as a number, a date or a blank."""
    match value:
        case None | timedelta():
            return True
        case int():
            return abs(value) < _EXCEL_MAX_NUMBER
        case float():
            return math.isfinite(value)
        case Decimal():
            return value.is_finite() and len(value.as_tuple().digits) <= 15
        case date() | time():
            return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
    return False


def write_parquet(frames: Frames, path: Path) -> None:
    """Write Parquet. A column whose values have no common type is written as text."""
    # A column's type is known only after the last frame, so the frames are buffered on disk.
    with tempfile.TemporaryDirectory(prefix=f"{path.name}.", dir=path.parent) as directory:
        part_paths: list[Path] = []
        types: dict[str, set[pyarrow.DataType]] = defaultdict(set)
        for frame in frames:
            table = pyarrow.table({str(name): _to_array(values) for name, values in frame.items()})
            part_paths.append(Path(directory, str(len(part_paths))))
            pyarrow.parquet.write_table(table, part_paths[-1])
            for field in pyarrow.parquet.read_schema(part_paths[-1]):
                types[field.name].add(field.type)
        schema = pyarrow.schema(
            (name, _find_common_type(name, each, part_paths)) for name, each in types.items()
        )
        with pyarrow.parquet.ParquetWriter(path, schema) as writer:
            for part_path in part_paths:
                table = pyarrow.parquet.ParquetFile(part_path).read()
                columns = [_cast_column(table, field.name, field.type) for field in schema]
                writer.write_table(pyarrow.table(columns, schema=schema))


def _to_array(column: pd.Series) -> pyarrow.Array:
    if column.dtype != object:
        return pyarrow.array(column, from_pandas=True)
    values = _to_values(column)
    try:
        # Arrow allocates every field for every row, which is quadratic if the keys vary.
        nested = (value for value in values if isinstance(value, dict | list))
        if len({key for value in nested for key in _iter_keys(value)}) <= _MAX_STRUCT_FIELDS:
            array = pyarrow.array(values, from_pandas=True)
            if "struct<>" not in str(array.type):  # Parquet has no empty struct
                return array
    except pyarrow.ArrowException, OverflowError, UnicodeError, TypeError:
        pass
    return _to_text_array(values)


def _iter_keys(value: dict | list) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from value
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, dict | list):
            yield from _iter_keys(item)


def _to_text_array(values: list[Any]) -> pyarrow.Array:
    texts = [
        _to_json(value) if isinstance(value, dict | list) else None if value is None else str(value)
        for value in values
    ]
    return pyarrow.array(replace_surrogates(texts), pyarrow.large_string())


def _find_common_type(
    name: str, types: set[pyarrow.DataType], part_paths: list[Path]
) -> pyarrow.DataType:
    """Return a type to which every part of a column casts without loss."""
    if len(types) == 1:
        return next(iter(types))
    try:
        schemas = [pyarrow.schema([(name, each)]) for each in sorted(types, key=str)]
        common_type = pyarrow.unify_schemas(schemas, promote_options="permissive").field(0).type
        for part_path in part_paths:
            _cast_column(pyarrow.parquet.ParquetFile(part_path).read([name]), name, common_type)
    except pyarrow.ArrowException:
        return pyarrow.large_string()
    return common_type


def _cast_column(table: pyarrow.Table, name: str, data_type: pyarrow.DataType) -> Any:
    if name not in table.column_names or table[name].type == pyarrow.null():
        return pyarrow.nulls(len(table), data_type)
    if data_type == pyarrow.large_string() and table[name].type != data_type:
        return _to_text_array(table[name].to_pylist())
    return table[name].cast(data_type)
