"""Parsing of a column of dates, with one day and month order for the whole table."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

import pandas as pd

from kerassent.errors import KerassentError
from kerassent.io.cells import get_strings
from kerassent.io.table import Table

_MAX_LENGTH = 120
_YEARS = range(1900, 2101)
_EXCEL_EPOCH = date(1899, 12, 30)
# `dateparser` tries every locale on a value that it cannot parse, which takes about 20 ms.
_MAX_LOCALE_SEARCHES = 50

_TIME = re.compile(
    r"(?:T|(?<=[ ,])(?:at )?)\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M)?(Z| ?[A-Z]{3,4}\b)?"
    r"( ?[-+]\d\d:?\d\d)?"
)
_NUMBER = re.compile(r"(\d+)([.,]\d+)?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(0\d|1[012])([0-3]\d)(\d\d){0,3}")
_YEAR_FIRST = re.compile(r"(?<![\d./-])(\d{4})[-/.年년] ?(\d\d?)(?:[-/.月월] ?(\d\d?)(?!\d)|月?$)")
_YEAR_LAST = re.compile(r"(?<![\d./-])(\d\d?)([-/. ]) ?(\d\d?)[-/., ]+(\d{4}|\d\d)(?![\d:])")
# A month name with its day and year, possibly inside a phrase.
_NAMED_MONTH = re.compile(
    r"(\b\d\d?\w{0,2}\.? (de |of )?[^\W\d]+\.?,? (de )?|\b[^\W\d]+\.? \d\d?\w{0,2},? )\d{4}\b"
)


class DateParser:
    """The dates of one column. A value that is not a date leaves its row undated.

    Relative dates, such as "2 weeks ago", are undated: a file does not record when it was made.

    Args:
        table: The table, which is read once.
        column: Its date column.
        day_first: How to read 01/02/2024. By default the other dates of the column decide.

    Attributes:
        dates: The distinct dates.
        undated_count: The number of rows without a date.

    Raises:
        KerassentError: If the order of day and month is ambiguous and `day_first` is `None`.
    """

    def __init__(self, table: Table, column: Hashable, day_first: bool | None = None) -> None:
        self.column = column
        counts: Counter[str] = Counter()
        origins: dict[str, str] = {}
        for chunk in table.iter_chunks():
            keys = _make_keys(chunk.frame, column)
            counts.update(keys)
            for number, key in zip(chunk.frame.index, keys, strict=True):
                if key not in origins:
                    origins[key] = f"{chunk.frame.index.name or 'index'} {number}"
        self._day_first = _infer_day_first(table.name, origins) if day_first is None else day_first
        self._text_parser: Any = None
        self._locales, self._failure_count = {"en"}, 0
        self._dates = {key: self._parse_key(key) for key in origins}
        self.dates = set(filter(None, self._dates.values()))
        undated = [key for key in origins if self._dates[key] is None]
        self.undated_count = sum(counts[key] for key in undated)
        self._first_invalid = next((f"{key!r:.40} in {origins[key]}" for key in undated if key), "")

    def parse(self, frame: pd.DataFrame) -> list[date | None]:
        """Return the date of each row of one of the table's chunks."""
        return list(map(self._dates.get, _make_keys(frame, self.column)))

    def describe(self) -> str | None:
        """State how many rows are undated, or return `None` if there are none."""
        if not self.undated_count:
            return None
        rows = "1 row is" if self.undated_count == 1 else f"{self.undated_count:,} rows are"
        reason = f"; {self._first_invalid} is not a calendar date" if self._first_invalid else ""
        return f"{rows} undated{reason}."

    def _parse_key(self, key: str) -> date | None:
        parsed = None
        with suppress(ValueError, OverflowError):
            if match := _YEAR_FIRST.search(key):
                parsed = date(int(match[1]), int(match[2]), int(match[3] or 1))
            elif match := _YEAR_LAST.search(key):
                day, month = match.group(1, 3) if self._day_first else match.group(3, 1)
                pattern = "%d %m %Y" if len(match[4]) == 4 else "%d %m %y"
                parsed = datetime.strptime(f"{day} {month} {match[4]}", pattern).date()
            elif match := _NAMED_MONTH.search(key):
                parsed = self._parse_text(match[0])
            elif re.search(r"\d{4}|\d\D+\d\d", key) and re.search(r"[^\W\d]", key):
                parsed = self._parse_text(key)
        return parsed if parsed and parsed.year in _YEARS else None

    def _parse_text(self, text: str) -> date | None:
        from dateparser import DateDataParser

        if self._text_parser is None:
            self._text_parser = DateDataParser(
                languages=None if self._failure_count < _MAX_LOCALE_SEARCHES else [*self._locales],
                settings={
                    "PARSERS": ["absolute-time"],
                    "REQUIRE_PARTS": ["month", "year"],
                    "PREFER_DAY_OF_MONTH": "first",
                },
            )
        result = self._text_parser.get_date_data(text)
        if result.date_obj:
            self._locales.add(result.locale)
            return result.date_obj.date()
        self._failure_count += 1
        if self._failure_count == _MAX_LOCALE_SEARCHES:
            self._text_parser = None
        return None


def _make_keys(frame: pd.DataFrame, column: Hashable) -> list[str]:
    values = get_strings(frame, column)
    keys = {value: _make_key(value) for value in set(values)}
    return [keys[value] for value in values]


def _make_key(value: str) -> str:
    """Remove the time of day, so that a column has about one key per day."""
    value = unicodedata.normalize("NFKC", value[:_MAX_LENGTH]).strip()
    if not (number := _NUMBER.fullmatch(value)):
        return " ".join(_TIME.sub("", value).split()).strip(" ,")
    digits = number[1]
    if compact := _COMPACT.fullmatch(digits):
        return "-".join(compact.group(1, 2, 3))
    if len(digits) == 5:  # a spreadsheet's serial number
        return (_EXCEL_EPOCH + timedelta(int(digits))).isoformat()
    if len(digits) in (9, 10, 12, 13, 16, 19):  # Unix time in s, ms, us or ns
        seconds = int(digits) // 1000 ** ((len(digits) - 8) // 3)
        return datetime.fromtimestamp(seconds, UTC).date().isoformat()
    return value


def _infer_day_first(source: str, origins: dict[str, str]) -> bool:
    """Return the order that fits more of the numeric dates."""
    matches = [
        match
        for key in origins
        if not _YEAR_FIRST.search(key) and (match := _YEAR_LAST.search(key))
    ]
    day_first_count = sum(int(m[3]) <= 12 and (int(m[1]) > 12 or m[2] == ".") for m in matches)
    month_first_count = sum(int(m[1]) <= 12 < int(m[3]) <= 31 for m in matches)
    if day_first_count == month_first_count:
        for match in matches:
            if int(match[1]) != int(match[3]) and max(int(match[1]), int(match[3])) <= 12:
                raise KerassentError(
                    f"{source}, {origins[match.string]}: {match[0]!r} may have the day or the "
                    "month first, and the other dates do not decide it. Set `day_first`."
                )
    return day_first_count >= month_first_count
