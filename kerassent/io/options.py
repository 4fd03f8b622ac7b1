"""The options that determine how a file is read."""

import codecs
from dataclasses import dataclass, field

from kerassent.errors import KerassentError, make_choice_error

FORMATS = (
    "csv",
    "excel",
    "parquet",
    "json",
    "jsonl",
    "lines",
    "xml",
    "marked",
    "rated",
    "triplets",
    "conll",
    "doccano",
    "label-studio",
)
NO_DELIMITER = "none"
DELIMITER_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe"}
_DELIMITER_ALIASES = {name: character for character, name in DELIMITER_NAMES.items()}
_DELIMITER_ALIASES["\\t"] = "\t"


@dataclass(frozen=True)
class Columns:
    """The column name of each role. A role left as `None` is detected.

    A nested field is named by its path, such as `review.body`.
    """

    text: str | None = None
    aspect: str | None = None
    category: str | None = None
    label: str | None = None
    start: str | None = None
    end: str | None = None

    def get_names(self) -> dict[str, str]:
        """Return the roles that are set, with their column names."""
        return {role: name for role, name in vars(self).items() if name is not None and name != ""}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Options left as `None` are resolved from the file.

    Attributes:
        format: One of `FORMATS`.
        encoding: A Python codec name, such as `"utf-8"` or `"cp1252"`.
        delimiter: One character, `"tab"`, or `"none"` for a file with one column.
        header_row: The 1-based number of the row with the column names; 0 if there is none.
        sheet: The name of a worksheet, or the key path of the list of rows in a JSON document.
        columns: The column name of each role.

    Example:
        >>> options = ReadOptions(encoding="cp1252", columns=Columns(text="Comment"))
    """

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    columns: Columns = field(default_factory=Columns)

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise make_choice_error("`format`", self.format, FORMATS)
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise KerassentError(
                    f"Unknown `encoding` {self.encoding!r}. Examples: utf-8, cp1252."
                ) from None
        if self.delimiter not in (None, NO_DELIMITER):
            delimiter = _DELIMITER_ALIASES.get(self.delimiter, self.delimiter)
            if len(delimiter) != 1 or delimiter in '"\r\n':
                raise KerassentError(
                    f"`delimiter` must be one character, 'tab' or 'none'; got {delimiter!r}."
                )
            object.__setattr__(self, "delimiter", delimiter)
        if self.header_row is not None and self.header_row < 0:
            raise KerassentError(f"`header_row` must be 0 or greater; got {self.header_row}.")
