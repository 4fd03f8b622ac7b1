"""Header detection for grids of cells: delimited text and worksheets.

The header is the row that best resembles one, among the rows that have only title rows above
them. A title row has fewer cells than the header, is a "# " comment, or is above a blank row.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from statistics import median_high, median_low
from typing import Any, NamedTuple

from kerassent.errors import KerassentError
from kerassent.io.column_names import (
    count_words,
    is_known_name,
    is_question,
    is_text_name,
    normalize_column_name,
)
from kerassent.io.options import ReadOptions
from kerassent.io.records import Record

_SEARCH_ROWS = 30
_SAMPLE_ROWS = 100
_NUMERIC = re.compile(r"[-+]?\d[\d\s.,:/TZeE+-]*")  # a number, a date or a time
_CODE_FENCE = re.compile(r"```\w*\s*")


class Row(NamedTuple):
    """A non-blank row of the sample, as stripped strings."""

    number: int
    cells: list[str]

    @property
    def values(self) -> set[str]:
        return set(self.cells) - {""}

    @property
    def extent(self) -> int:
        """The number of cells up to the last non-blank one."""
        return max((index for index, cell in enumerate(self.cells, 1) if cell), default=0)


@dataclass(frozen=True)
class Header:
    """The layout of a grid.

    Attributes:
        row: The row of column names; its number is 0 if there is none.
        last_number: The number of the last header row. Survey exports have two or three.
        names: The distinct column names.
        title_count: The number of non-blank rows above the header.
        score: The strength of the evidence that `row` is a header; 0 if there is none.
        ambiguity: The reason why the header is uncertain, or `None`.
    """

    row: Row
    last_number: int
    names: list[str]
    title_count: int = 0
    score: int = 0
    ambiguity: str | None = None

    def check(self, source: str) -> None:
        """Raise if the header is ambiguous."""
        if self.ambiguity:
            raise KerassentError(
                f"{source}: {self.ambiguity}. Set `header_row` to the number of the row with the "
                "column names, or to 0 if there is none."
            )

    def describe(self) -> list[str]:
        """Return the phrases that state the header and title rows."""
        first, last = self.row.number, self.last_number
        rows = f"row {first}" if first == last else f"rows {first}-{last}"
        titles = f"{self.title_count} title row{'s' * (self.title_count > 1)} above it"
        return [f"header in {rows}" if first else "no header", *[titles] * bool(self.title_count)]


def is_code_fence(line: str) -> bool:
    """Return whether `line` is a Markdown code fence, as around a pasted table."""
    return _CODE_FENCE.fullmatch(line) is not None


def _is_blank(cells: Sequence[Any]) -> bool:
    if len(cells) == 1 and is_code_fence(str(cells[0])):
        return True
    return not any(cell != "" and str(cell).strip() for cell in cells)


def sample_rows(records: Iterable[Record], options: ReadOptions) -> list[Row]:
    """Return the first non-blank rows, including any that `options.header_row` refers to."""
    rows = (
        Row(number, [str(cell).strip() for cell in cells])
        for number, cells, _ in records
        if not _is_blank(cells)
    )
    return list(islice(rows, _SAMPLE_ROWS + (options.header_row or 0)))


def find_header(rows: list[Row], options: ReadOptions, min_width: int = 0) -> Header:
    """Resolve the header of a grid.

    Args:
        rows: The non-empty result of `sample_rows`.
        options: The header row and the column names that the user gave.
        min_width: The number of columns that hold data, if it is known.
    """
    typical_extent = median_low(row.extent for row in rows)
    if options.header_row == 0:
        width = max(min_width, *(row.extent for row in rows if row.extent <= 2 * typical_extent))
        return Header(Row(0, []), 0, _make_distinct([""] * width))
    min_length = min(2, median_high(len(row.cells) for row in rows[len(rows) // 2 :]))
    given_names = set(map(normalize_column_name, options.columns.get_names().values()))

    def get_score(index: int) -> int:
        if rows[index].extent < min(2, typical_extent) or len(rows[index].cells) < min_length:
            return 0  # a title such as "Reviews"
        return _score_header(rows[index], rows[index + 1 :], given_names)

    def get_rank(index: int) -> tuple[bool, bool, int, int]:
        row, score = rows[index], get_score(index)
        has_only_names = score > 1 or not any(map(_NUMERIC.fullmatch, row.cells))
        spans_table = score > 1 or len(row.cells) >= typical_extent
        return has_only_names, spans_table, score, min(row.extent, typical_extent)

    def has_only_titles_above(index: int) -> bool:
        titles = _get_adjacent_rows(rows, index) if get_score(index) else rows[:index]
        return all(
            len(title.values) < len(rows[index].values) or title.cells[0].startswith("# ")
            for title in titles
        )

    if options.header_row is None:
        candidates = filter(has_only_titles_above, range(min(len(rows), _SEARCH_ROWS)))
        index = max(candidates, key=get_rank)
    else:
        numbers = [row.number for row in rows]
        if options.header_row not in numbers:
            reason = f"`header_row` is {options.header_row}, but that row is blank or missing"
            return Header(Row(0, []), 0, [], ambiguity=reason)
        index = numbers.index(options.header_row)

    row, body = rows[index], rows[index + 1 :]
    names, subheader_count = _merge_subheaders(row, body)
    last_number, body = rows[index + subheader_count].number, body[subheader_count:]
    score = get_score(index) + subheader_count
    width = max(min_width, Row(0, names).extent, min(len(names), typical_extent))
    names = _make_distinct((names + [""] * width)[:width])
    ambiguity = None
    if options.header_row is None and not score:
        ambiguity = _find_ambiguity(row, _get_adjacent_rows(rows, index), body)
    return Header(row, last_number, names, index, score, ambiguity)


def _get_adjacent_rows(rows: list[Row], index: int) -> list[Row]:
    """Return the rows above `rows[index]` that no blank row separates from it."""
    offset = rows[index].number - index
    return [row for position, row in enumerate(rows[:index]) if row.number - position == offset]


def _score_header(row: Row, body: list[Row], given_names: set[str]) -> int:
    """Count the evidence of a header: known names, and a name above a numeric column."""
    names = [cell for cell in row.cells if cell]
    given_count = sum(normalize_column_name(name) in given_names for name in names)
    known = [name for name in names if is_known_name(name) or is_text_name(name)]
    if len(known) == 1 and len(names) > 1 and not is_text_name(known[0]):
        known = []  # one word such as "Target" may be data
    has_numeric_column = False
    if not any(map(_NUMERIC.fullmatch, names)):
        for cells in zip_longest(*(each.cells[: len(row.cells)] for each in body[:10])):
            has_numeric_column |= all(cell and _NUMERIC.fullmatch(cell) for cell in cells)
    is_lone_question = len(row.cells) == 1 and is_question(names[0])
    return 2 * given_count + len(known) + (has_numeric_column or is_lone_question)


def _find_ambiguity(row: Row, adjacent_titles: list[Row], body: list[Row]) -> str | None:
    """Return a reason to doubt a header that has no evidence in its favor."""
    for title in adjacent_titles:
        if len(title.values) > 1:
            return f"the header could be row {title.number} or row {row.number}"
    if body and any(map(is_text_name, body[0].cells)):
        return f"the header could be row {row.number} or row {body[0].number}"
    for index, cell in enumerate(row.cells):
        if len(row.values) == 1:  # one word may be a review, unless it is an identifier
            is_name = re.fullmatch(r"[A-Za-z]\w*[\d_]\w*", cell, re.ASCII) is not None
        else:
            is_name = count_words(cell) <= 2 and not cell.endswith((".", "!", "。", "！"))
        recurs = any(each.cells[index : index + 1] == [cell] for each in body if each[1] != row[1])
        if cell and (recurs or _NUMERIC.fullmatch(cell) or not (is_name or is_question(cell))):
            return f"{cell!r:.80} in row {row.number} could be data or a column name"
    return None


def _merge_subheaders(row: Row, body: list[Row]) -> tuple[list[str], int]:
    """Return the column names, and the number of further header rows of a survey export."""
    for count, each in enumerate(body[:2], 1):
        if all(cell.startswith('{"ImportId"') for cell in each.values):  # Qualtrics
            return row.cells, count
    if not body:
        return row.cells, 0
    # SurveyMonkey lists a question's choices in a second row, under blank header cells.
    pairs = list(zip_longest(row.cells, body[0].cells, fillvalue=""))
    has_choices = (
        bool(pairs[0][0] and not pairs[0][1])
        and all(each.cells[0] for each in body[1:])
        and any(choice and not name for name, choice in pairs)
    )
    if not has_choices and "Open-Ended Response" not in body[0].cells:
        return row.cells, 0
    names, question = [], ""
    for name, choice in pairs:
        question = name or question
        names.append(name or (choice and f"{question} {choice}"))
    return names, 1


def _make_distinct(names: list[str]) -> list[str]:
    """Name blank columns by position, as in "column 1", and number repeats, as in "text (2)"."""
    counts: Counter[str] = Counter()
    distinct: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        name = candidate = name or f"column {position}"
        while candidate in distinct:
            counts[name] += 1
            candidate = f"{name} ({counts[name] + 1})"
        distinct[candidate] = None
    return list(distinct)


def iter_data_records(
    records: Iterable[Record], header: Header, skipped: Counter[str], delimiter: str = " "
) -> Iterator[Record]:
    """Yield the non-blank records below the header, each with one cell per column.

    Args:
        records: All records of the grid.
        header: Its layout.
        skipped: Receives the count of repeated header rows, as in concatenated files.
        delimiter: Joins the surplus cells of a row that is too long into its last cell.
    """
    width, header_cells = len(header.names), header.row.cells
    first_name = header_cells[0] if header_cells else None
    for number, cells, error in records:
        if number <= header.last_number or not cells:
            continue
        first_cell = str(cells[0]).strip()
        if (not first_cell or first_cell[0] == "`") and _is_blank(cells):
            continue
        if first_cell == first_name and [str(cell).strip() for cell in cells] == header_cells:
            skipped["repeated header row"] += 1
            continue
        if len(cells) > width:
            if _is_blank(cells[width:]):
                cells = cells[:width]
            else:
                error = error or (
                    f"{len(cells)} cells under a header of {width}. Name every column, and quote "
                    "text that contains the delimiter."
                )
                cells = [*cells[: width - 1], delimiter.join(map(str, cells[width - 1 :]))]
        elif len(cells) < width:
            if len(cells) == 1 and count_words(first_cell) > 1 and not is_text_name(first_name):
                error = error or f"1 cell under a header of {width}. Quote text with line breaks."
            cells = [*cells, *[""] * (width - len(cells))]
        yield number, cells, error
