"""Delimited text: CSV, TSV and their variants."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from kerassent.errors import KerassentError
from kerassent.io.cells import has_surrogates, replace_surrogates
from kerassent.io.header import Header, find_header, iter_data_records, sample_rows
from kerassent.io.input_file import InputFile
from kerassent.io.options import DELIMITER_NAMES, NO_DELIMITER, ReadOptions
from kerassent.io.records import Chunk, Reader, Record, RowUnit, make_chunks

_SAMPLE_LINES = 1000
_MAX_CELL_LENGTH = 10_000_000
_MAX_REPARSED_LINES = 5_000_000  # bounds the cost of recovering from unclosed quotes
_UNIT_SEPARATOR = "\x1f"  # the `csv` module requires a delimiter, even for one column
_QUOTING_RULE = 'A quoted cell must end with a quote, and a quote inside it is doubled ("").'


class Layout(NamedTuple):
    """One way to split a file.

    Attributes:
        is_padded: Whether a space follows each delimiter of the header.
        regularity: The share of sampled data rows that have as many cells as the header.
    """

    delimiter: str
    header: Header
    is_padded: bool
    regularity: float


def open_delimited(file: InputFile, options: ReadOptions, unit: RowUnit) -> Reader:
    """Resolve the delimiter and the header of a delimited file."""
    if (layout := detect_layout(file, options)) is None:
        raise KerassentError(f"{file}: found no rows to read.")
    header, delimiter = layout.header, layout.delimiter
    header.check(str(file))
    names = replace_surrogates(header.names)
    skipped: Counter[str] = Counter()

    def iter_chunks() -> Iterator[Chunk]:
        with file.open_text(newline="") as lines:
            records = _parse_records(file, lines, delimiter, layout.is_padded, header)
            records = iter_data_records(records, header, skipped, _to_character(delimiter))
            yield from make_chunks(records, names, "row")

    description = DELIMITER_NAMES.get(delimiter, f"delimiter {delimiter!r}")
    return Reader(
        replace(options, encoding=file.encoding, delimiter=delimiter, header_row=header.row.number),
        iter_chunks,
        ["one column" if delimiter == NO_DELIMITER else description, *header.describe()],
        skipped,
    )


def detect_layout(file: InputFile, options: ReadOptions) -> Layout | None:
    """Choose the delimiter that gives the best header, then the most regular rows.

    Returns:
        The layout, or `None` if the file is blank.
    """
    with file.open_text(newline="") as text:
        lines = list(islice(text, _SAMPLE_LINES + (options.header_row or 0)))
    declaration = re.fullmatch(r'"?sep=(.)"?\s*', "".join(lines[:1]))
    if declaration:  # Excel's convention; the line is not a row
        lines[0] = "\n"
    if delimiter := options.delimiter or (declaration and declaration[1]):
        return _make_layout(file, lines, delimiter, options)
    layouts = [
        layout
        for delimiter in (*DELIMITER_NAMES, NO_DELIMITER)
        if (layout := _make_layout(file, lines, delimiter, options)) and _is_plausible(layout)
    ]
    if any(layout.delimiter != NO_DELIMITER and layout.header.score for layout in layouts):
        # A title such as "Reviews" is no evidence for one column above a real header.
        layouts = [layout for layout in layouts if layout.delimiter != NO_DELIMITER]
    return max(
        layouts,
        key=lambda layout: (
            layout.header.score > 0 and layout.regularity > 0.5,
            layout.header.score,
            layout.regularity if layout.delimiter != NO_DELIMITER else 0.5,
        ),
        default=None,
    )


def _is_plausible(layout: Layout) -> bool:
    """Return False if the delimiter is absent from the header, or is the punctuation of prose."""
    header = layout.header
    if layout.delimiter == NO_DELIMITER:
        return True
    if len(header.row.cells or header.names) < 2:
        return False
    if not header.row.number:
        return layout.regularity > 0.5 and (layout.delimiter == "\t" or not layout.is_padded)
    if layout.is_padded and layout.delimiter != "\t":
        return header.score > 1 or (header.score == 1 and layout.regularity == 1)
    return header.score > 1 or not header.title_count or layout.regularity > 0.5


def _make_layout(
    file: InputFile, lines: list[str], delimiter: str, options: ReadOptions
) -> Layout | None:
    records = list(_parse_records(file, lines, delimiter, is_padded=False))
    if not (rows := sample_rows(records, options)):
        return None
    header = find_header(rows, options)
    first_cells = records[(header.row.number or rows[0].number) - 1][1]
    later_cells = [cell for cell in first_cells[1:] if cell]
    is_padded = bool(later_cells) and all(cell.startswith(" ") for cell in later_cells)
    if is_padded:  # otherwise leading spaces are kept, because offsets count them
        rows = sample_rows(_parse_records(file, lines, delimiter, is_padded), options) or rows
        header = find_header(rows, options)
    widths = [len(row.cells) for row in rows if row.number > header.last_number]
    regularity = widths.count(max(2, len(first_cells))) / len(widths) if widths else 0
    return Layout(delimiter, header, is_padded, regularity)


def _to_character(delimiter: str) -> str:
    return _UNIT_SEPARATOR if delimiter == NO_DELIMITER else delimiter


def _parse_records(
    file: InputFile,
    lines: Iterable[str],
    delimiter: str,
    is_padded: bool,
    header: Header | None = None,
) -> Iterator[Record]:
    """Parse RFC 4180 records. A stray quote affects only the line that contains it."""
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_LENGTH))
    delimiter, lines = _to_character(delimiter), iter(lines)
    width = len(header.row.cells or header.names) if header else 0
    record_lines: list[str] = []
    pending_lines: deque[str] = deque()
    number = reparsed_count = 0

    def iter_lines() -> Iterator[str]:
        while line := (pending_lines.popleft() if pending_lines else next(lines, "")):
            record_lines.append(line)
            yield line

    def make_record(cells: list[str], error: str | None) -> Record:
        if has_surrogates("".join(record_lines)):
            cells, error = replace_surrogates(cells), file.describe_decoding_error()
        record_lines.clear()
        return number, cells, error

    while True:
        reader = csv.reader(
            iter_lines(), delimiter=delimiter, skipinitialspace=is_padded, strict=True
        )
        try:
            for cells in reader:
                error = None
                if len(record_lines) > 1 and _has_merged_rows(record_lines, delimiter, width):
                    if delimiter == "\t":  # TSV is commonly written without quoting
                        break
                    error = f"a quote merges {len(record_lines)} lines that look like rows. "
                    error += _QUOTING_RULE
                number += 1
                yield make_record(cells, error)
            else:
                return
        except csv.Error:
            pass
        # Take the quotes of the first line literally, and parse the other lines again.
        number += 1
        reparsed_count += len(record_lines)
        if reparsed_count > _MAX_REPARSED_LINES + number:
            raise KerassentError(f"{file}, row {number}: too many unclosed quotes. {_QUOTING_RULE}")
        pending_lines.extendleft(reversed(record_lines[1:]))
        del record_lines[1:]
        cells = record_lines[0].rstrip("\r\n").split(delimiter)
        is_valid = len(cells) == width and (
            delimiter == "\t" or sum(cell.lstrip().startswith('"') for cell in cells) <= 1
        )
        yield make_record(cells, None if is_valid else f"invalid quoting. {_QUOTING_RULE}")


def _has_merged_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Return whether the lines of one quoted record are probably rows of their own.

    They are if most have the header's width, and also repeat the pattern of an unquoted cell of
    the first line, such as an identifier or a rating. Tabs are rare in text, so two or more that
    separate non-blank cells are evidence enough.
    """
    if width < 2 or any('""' in line for line in lines):
        return False
    first, *others = (line.rstrip("\r\n").split(delimiter) for line in lines)
    rows = [cells for cells in others if len(cells) == width]
    if len(first) != width or 2 * len(rows) <= len(others):
        return False
    if delimiter == "\t" and width > 2 and all(c.strip('" ') for cells in rows for c in cells):
        return True
    return any(
        re.fullmatch(r'[^\s"]*\d[^\s"]*', cells[0])
        and len({re.sub(r"\d+", "0", cell) for cell in cells}) == 1
        for cells in zip(first, *rows, strict=True)
    )
