"""An opened file or DataFrame: its resolved options, its columns and its rows in chunks."""

import gzip
import zipfile
import zlib
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import pandas as pd
import pyarrow
from python_calamine import CalamineError

from kerassent.errors import KerassentError
from kerassent.io import columns
from kerassent.io.columns import Roles
from kerassent.io.options import Columns
from kerassent.io.records import Chunk, Reader

_CORRUPTION_ERRORS = (
    CalamineError,
    EOFError,
    RecursionError,
    gzip.BadGzipFile,
    pyarrow.ArrowException,
    zipfile.BadZipFile,
    zlib.error,
)


@contextmanager
def translate_read_errors(name: str) -> Iterator[None]:
    """Convert the errors of decoding and decompression libraries to `KerassentError`."""
    try:
        yield
    except UnicodeError as error:
        raise KerassentError(f"{name}: cannot be decoded ({error}). Set `encoding`.") from None
    except _CORRUPTION_ERRORS as error:
        raise KerassentError(
            f"{name}: damaged, or not in the format that its suffix indicates ({error})."
        ) from None


class Table:
    """The rows of a file or a DataFrame. Create one with `open_table`.

    Attributes:
        name: The path, for messages.
        options: The resolved options.
        head: The first chunk's rows.
        row_count: The number of rows that the latest pass has yielded.
        error_count: How many of those were unreadable.
    """

    def __init__(self, name: str, reader: Reader) -> None:
        self.name, self.options, self._reader = name, reader.options, reader
        self._selected_fields: dict[str, tuple[Hashable, ...]] = {}
        with closing(self.iter_chunks()) as chunks:  # type: ignore[type-var]
            first = next(chunks, None)
        if first is None:
            skipped = "".join(f" Skipped {phrase}." for phrase in self._describe_skipped())
            raise KerassentError(f"{name}: found no rows to read.{skipped}")
        self.head = first.frame
        # Columns are detected on the readable rows, with objects expanded to their fields.
        self._nested_fields = columns.extract_nested_fields(self.head)
        sample = _add_fields(self.head, self._nested_fields)
        if 0 < len(first.errors) < len(first):
            sample = sample.iloc[[row for row in range(len(first)) if row not in first.errors]]
        self._sample = sample.drop(columns=list({p[0] for p in self._nested_fields.values()}))

    def iter_chunks(self) -> Iterator[Chunk]:
        """Read all rows from the start. Memory use is that of one chunk for streamed formats."""
        self.row_count = self.error_count = 0
        self._reader.skipped.clear()
        with translate_read_errors(self.name):
            for chunk in self._reader.iter_chunks():
                self.row_count += len(chunk)
                self.error_count += len(chunk.errors)
                yield Chunk(_add_fields(chunk.frame, self._selected_fields), chunk.errors)

    def find_roles(self, required: Collection[str] = ("aspect",)) -> Roles:
        """Map each role, such as `"text"` or `"label"`, to its column.

        Args:
            required: `"aspect"` and `"label"`, if they must be present. The text always must.
        """
        roles = columns.find_roles(self._sample, self.options.columns, self.name, required)
        return {role: self._select_column(column) for role, column in roles.items()}

    def find_column(self, name: str, parameter: str) -> Hashable:
        """Return the column called `name`; `parameter` is the option to cite if there is none."""
        return self._select_column(columns.find_column(self._sample, name, self.name, parameter))

    def find_text_column(self, exclude: Collection[Hashable] = ()) -> Hashable:
        """Return the text column that the options name, or detect it among those not excluded."""
        if self.options.columns.text is not None:
            return self.find_column(self.options.columns.text, "text_column")
        sample = self._sample.drop(columns=list(exclude), errors="ignore")
        return self._select_column(columns.find_roles(sample, Columns(), self.name, ())["text"])

    def describe(self, text_columns: Sequence[Hashable]) -> str:
        """State in one line what the latest pass read, and how."""
        details = ", ".join(self._reader.details)
        parts = [
            f"Read {_format_count(self.row_count, 'row')} of {self.name}"
            + (f" ({details})" if details else ""),
            f"text column{'s' * (len(text_columns) > 1)}: {', '.join(map(str, text_columns))}",
            *(f"skipped {phrase}" for phrase in self._describe_skipped()),
        ]
        if self.error_count:
            parts.append(_format_count(self.error_count, "unreadable row"))
        return "; ".join(parts)

    def _describe_skipped(self) -> list[str]:
        return [_format_count(count, kind) for kind, count in self._reader.skipped.items()]

    def _select_column(self, column: Hashable) -> Hashable:
        """If `column` is a nested field, add it to `head` and to all later chunks."""
        if isinstance(column, str) and (path := self._nested_fields.get(column)):
            self._selected_fields[column] = path
            self.head = _add_fields(self.head, {column: path})
        return column


def _add_fields(frame: pd.DataFrame, fields: dict[str, tuple[Hashable, ...]]) -> pd.DataFrame:
    def get_field(value: Any, keys: list[Hashable]) -> Any:
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else value
        return value

    if not fields:
        return frame
    frame = frame.copy(deep=False)
    for name, (column, *keys) in fields.items():
        if name not in frame:
            values = [get_field(value, keys) for value in frame[column].tolist()]
            frame[name] = pd.Series(values, frame.index, dtype=object)
    return frame


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
