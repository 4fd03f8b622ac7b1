"""The common result of the format readers: resolved options and a stream of chunks."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import Any, Literal

import pandas as pd

from kerassent.io.cells import get_strings
from kerassent.io.options import ReadOptions

CHUNK_ROWS = 20_000

# What one row represents in a format that nests annotations in texts: an annotation, a text, or
# an annotation and each text without one. Flat tables are read identically for all three.
type RowUnit = Literal["aspects", "texts", "both"]
type Record = tuple[int, Sequence[Any], str | None]  # the number in the file, cells and error


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table.

    Attributes:
        frame: Every row, including the unreadable ones. For a file, the index is the row number.
        errors: The error message of each unreadable row, by its position in `frame`.
    """

    frame: pd.DataFrame
    errors: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    def get_strings(self, column: Hashable) -> list[str]:
        """Return a column's values as strings, with "" for missing values and unreadable rows."""
        values = get_strings(self.frame, column)
        for position in self.errors:
            values[position] = ""
        return values

    def merge_errors(self, errors: Iterable[str | None]) -> list[str | None]:
        """Return one error per row: the read error if there is one, or else that of `errors`."""
        return [self.errors.get(position, error) for position, error in enumerate(errors)]


@dataclass(frozen=True)
class Reader:
    """A file whose options are resolved.

    Attributes:
        options: The options, with those that apply to the format filled in.
        iter_chunks: Reads the file from the start.
        details: Phrases that state how the file is read.
        skipped: The number of rows that the latest pass skipped, by kind.
    """

    options: ReadOptions
    iter_chunks: Callable[[], Iterator[Chunk]]
    details: Sequence[str] = ()
    skipped: Counter[str] = field(default_factory=Counter)


def make_chunks(
    records: Iterable[Record], names: Sequence[str], index_name: str
) -> Iterator[Chunk]:
    """Group records, each with one cell per name, into chunks."""
    for batch in batched(records, CHUNK_ROWS, strict=False):
        numbers, rows, errors = zip(*batch, strict=True)
        frame = pd.DataFrame(list(rows), pd.Index(numbers, name=index_name), names, dtype=object)
        yield Chunk(frame, {position: error for position, error in enumerate(errors) if error})
