"""Workbooks: `.xlsx`, `.xls`, `.xlsb` and `.ods`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from kerassent.errors import KerassentError, make_choice_error
from kerassent.io.column_names import is_text_name, normalize_column_name
from kerassent.io.header import Header, find_header, iter_data_records, sample_rows
from kerassent.io.input_file import InputFile
from kerassent.io.options import ReadOptions
from kerassent.io.records import Chunk, Reader, Record, RowUnit, make_chunks


def open_excel(file: InputFile, options: ReadOptions, unit: RowUnit) -> Reader:
    """Select the worksheets with data. Several are concatenated, with a `sheet` column."""
    sheets = _load_sheets(file, options.sheet)
    headers = {
        name: find_header(rows, options, sheet.width)
        for name, sheet in sheets.items()
        if (rows := sample_rows(_iter_records(sheet), options))
    }
    if not headers:
        raise KerassentError(f"{file}: found no rows to read.")
    selected = _select_sheets(file, headers, options)
    first = headers[selected[0]]
    skipped: Counter[str] = Counter()
    # Sheets may differ in the case and the order of their column names.
    spellings: dict[str, str] = {}
    names = {
        name: _unify_names(headers[name].names, spellings) if selected[1:] else first.names
        for name in selected
    }
    columns = list(dict.fromkeys(column for name in selected for column in names[name]))
    sheet_column = "worksheet" if "sheet" in columns else "sheet"

    def iter_chunks() -> Iterator[Chunk]:
        for name in selected:
            records = iter_data_records(_iter_records(sheets[name]), headers[name], skipped)
            for chunk in make_chunks(records, names[name], "row"):
                frame = chunk.frame
                if len(selected) > 1:
                    frame = frame.reindex(columns=columns).assign(**{sheet_column: name})
                yield Chunk(frame, chunk.errors)

    details = [f"sheet{'s' * (len(selected) > 1)} {', '.join(map(repr, selected))}"]
    details += first.describe()
    if ignored := [name for name in headers if name not in selected]:
        details.append(f"not read: {', '.join(map(repr, ignored))}")
    if len(selected) == 1:
        options = replace(options, sheet=selected[0], header_row=first.row.number)
    return Reader(options, iter_chunks, details, skipped)


def _load_sheets(file: InputFile, sheet_name: str | None) -> dict[str, CalamineSheet]:
    with (
        file.open_binary() as stream,
        CalamineWorkbook.from_filelike(stream) as workbook,
    ):
        if sheet_name is not None and sheet_name not in workbook.sheet_names:
            raise make_choice_error("`sheet`", sheet_name, workbook.sheet_names)
        visible_names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        names = visible_names if sheet_name is None else [sheet_name]
        return {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names}


def _select_sheets(file: InputFile, headers: dict[str, Header], options: ReadOptions) -> list[str]:
    """Return the sheets that have a text column, provided that their columns agree."""
    given_names = set(map(normalize_column_name, options.columns.get_names().values()))
    keys = {name: set(map(normalize_column_name, each.names)) for name, each in headers.items()}
    selected = (
        [name for name in headers if given_names and given_names <= keys[name]]
        or [name for name in headers if any(map(is_text_name, keys[name]))]
        or [name for name, header in headers.items() if not header.ambiguity]
        or list(headers)
    )
    named_keys = {
        frozenset(map(normalize_column_name, headers[name].row.values)) for name in selected
    }
    if len(named_keys) > 1:
        raise KerassentError(
            f"{file}: the sheets {', '.join(map(repr, selected))} have different columns. "
            "Set `sheet` to the one to read."
        )
    for name in selected:
        headers[name].check(f"{file}, sheet {name!r}")
    return selected


def _unify_names(names: list[str], spellings: dict[str, str]) -> list[str]:
    """Replace each name with its first spelling in `spellings`, unless that creates duplicates."""
    unified = [spellings.setdefault(normalize_column_name(name), name) for name in names]
    return unified if len(set(unified)) == len(names) else names


def _iter_records(sheet: CalamineSheet) -> Iterator[Record]:
    if sheet.start is not None:
        for number, cells in enumerate(sheet.iter_rows(), 1):
            yield number, [cell if type(cell) is str else _convert(cell) for cell in cells], None


def _convert(cell: Any) -> Any:
    """Restore integers, which workbooks store as floats, and give all dates one type."""
    if type(cell) is float and cell.is_integer() and abs(cell) < 2**63:
        return int(cell)
    return datetime(cell.year, cell.month, cell.day) if type(cell) is date else cell
